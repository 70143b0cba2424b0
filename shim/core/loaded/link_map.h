/* Finds the program and the shared libraries that are loaded in this process. Any thread may call these functions, and
 * they change neither dlerror nor errno.
 *
 * From glibc 2.35 they take no lock. dl_iterate_phdr's lock would deadlock with a callback that waits for the calling
 * thread, as a Python callback waits for the GIL, and a fork would leave it locked in the child. That function is used
 * only with an older glibc, with musl, and when peek cannot work. */
#pragma once

#include "loaded/dynamic.h"

struct object {
    const char *name; /* as the loader has it: maybe relative, and "" for the program */
    struct dynamic dynamic;
    uintptr_t start, end;
    const unsigned char *unwind_index; /* the .eh_frame_hdr section, or NULL */
};

/* The object that holds an address. Its pointers are valid while it stays loaded, so the address must be one that the
 * calling thread is using. From glibc 2.35 this makes no system call. */
bool object_at(const void *address, struct object *object);

/* Whether any object holds the address, which may be any value. */
bool address_is_loaded(const void *address);

/* The object is valid only during the call, which must not block. Returns true to end the walk. */
typedef bool object_visitor(const struct object *object, void *context);

/* Visits the objects in load order, and returns whether `visit` ended the walk. If another thread unloads an object
 * meanwhile, some are visited again. Reading an object that came from dlopen makes system calls. */
bool objects_visit(object_visitor *visit, void *context);

/* The same for the objects that were loaded with the program. They are never unloaded, so no system call is made. */
bool objects_visit_start_up(object_visitor *visit, void *context);

/* Whether `object` lists `needed` as a dependency. `object` must be one that stays loaded. */
bool object_needs(const struct object *object, const struct object *needed);

static inline bool object_holds(const struct object *object, const void *address)
{
    return (uintptr_t)address - object->start < object->end - object->start;
}

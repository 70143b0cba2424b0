/* The program and the shared libraries that are loaded in this process. Any thread may call these functions, and they
 * do not change dlerror. */
#pragma once

#include "base/arena.h"
#include "base/dynamic.h"

/* A loaded object. Its pointers are valid while it stays loaded. */
struct object {
    const char *name; /* as the loader has it: maybe relative, and "" for the program */
    struct dynamic dynamic;
    uintptr_t start, end;
    size_t position; /* in load order; the program is 0 */
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

/* Calls `visit` in load order until it returns true, and returns that. Nothing is loaded or unloaded meanwhile. */
bool objects_visit(bool (*visit)(const struct object *object, void *context), void *context);

bool object_at(const void *address, struct object *object);

/* The first object whose file name starts with `prefix`. */
bool object_named(const char *prefix, struct object *object);

/* The first definition in any object, even one opened RTLD_LOCAL; or NULL. */
void *objects_symbol(const char *name);

/* The absolute path, with its directories resolved and the file name under which it was loaded; or NULL. */
const char *object_path(struct arena *arena, const struct object *object);

static inline bool object_holds(const struct object *object, const void *address)
{
    return (uintptr_t)address - object->start < object->end - object->start;
}

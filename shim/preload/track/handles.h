/* Maps the driver's handles to the modules that were loaded for them. Any thread may call these functions. Their
 * results are copies, because another thread may unload the module. */
#pragma once

#include "track/load.h"

/* Finds the load that a library, module or kernel handle came from. For a kernel's handle it sets *kernel to the name,
 * and otherwise to NULL. */
bool load_find(struct arena *arena, const void *handle, struct load *load, const char **kernel);

struct found_kernel {
    const char *name; /* a copy; or the program's own string, if that is in `load.home` or there is no load */
    bool has_load;    /* runtimes up to 11.8 load their modules by a private call */
    struct load load; /* its `stubs` are only this kernel's */
};

/* As load_find, for a kernel's handle. It makes no system call. */
bool kernel_find(struct arena *arena, const void *handle, struct found_kernel *kernel);

/* What is known of a kernel's launches. */
struct launch_record {
    bool any_device;
    uint64_t judged; /* the GPUs of each kind on which it has been launched */
};

/* False if the handle is not known. */
bool launch_record_get(const void *handle, struct launch_record *record);

/* If `finished`, the handle joins those of track/launched.h, even if it is not known. */
void launch_record_set(const void *handle, const struct launch_record *record, bool finished);

/* Makes each kernel's next launch count as its first, since another GPU has come into use. */
void launches_reconsider(void);

/* Gives the object that holds the handle's image, which is all zeros if none does. False if its load was not seen. */
bool load_home(const void *handle, struct object_span *home);

/* Whether the handle is of an image that the program loaded from memory, with code for just one architecture. */
bool load_has_one_image(const void *handle);

/* Records that the driver has refused the images of this handle's load. */
void load_note_failure(const void *handle);

struct wrapper_list {
    const void **items;
    size_t count;
};

/* The fatbin wrappers in this range of addresses whose images the driver has refused. */
struct wrapper_list wrappers_refused(struct arena *arena, uintptr_t start, uintptr_t end);

size_t loads_seen(void);

struct cached_failure;

/* The list of cached failures that ends with this handle, or NULL if it is not known. Call with the lock held. */
struct cached_failure **handle_failures(const void *handle);

/* Forgets every handle without reading the table, which a fork has left half changed. */
void handles_abandon(void);

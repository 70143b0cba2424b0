/* Finds the function that the loader would have bound an object to without the shim. Any thread may call these. */
#pragma once

#include "loaded/link_map.h"

struct resolution {
    void *function; /* NULL if no object later than the shim defines the name */
    bool in_scope;  /* the object can see that definition, so the choice is not a guess */
};

/* It makes no system call if the definition was loaded with the program, or the caller is already bound into its
 * library. */
struct resolution resolve_for(const struct object *caller, const char *name);

/* Whether the name starts as those of CUDA's libraries do, with "cu" or "nv". It calls nothing in libc. */
static inline bool looks_like_cuda(const char *name)
{
    const char *start = name[0] == '_' && name[1] == '_' ? name + 2 : name;
    return (start[0] == 'c' && start[1] == 'u') || (start[0] == 'n' && start[1] == 'v');
}

/* Whether the object is this library, or another copy of it. */
bool object_is_shim(const struct object *object);

/* Whether the object comes before this library in the lookup order. */
bool object_precedes_shim(const struct object *object);

/* Whether the object is a shared CUDA runtime. A static runtime has no visible symbols, and is not detected. */
bool object_is_runtime(const struct object *object);

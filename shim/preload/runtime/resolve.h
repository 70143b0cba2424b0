/* Finds the function that the loader would have bound an object to without the shim. Call with the lock held. */
#pragma once

#include "base/objects.h"

struct resolution {
    void *function; /* NULL if no object later than the shim defines the name */
    bool in_scope;  /* the object can see that definition, so the choice is not a guess */
};

struct resolution resolve_for(const struct object *caller, const char *name);

/* Whether the object is this library, or another copy of it. */
bool object_is_shim(const struct object *object);

/* Whether the object is a shared CUDA runtime. A static runtime has no visible symbols, and is not detected. */
bool object_is_runtime(const struct object *object);

/* Which function an object would have been bound to, had the shim not been in the way. Call with the lock held. */
#pragma once

#include "base/objects.h"

struct resolution {
    void *function; /* NULL if nothing behind the shim defines the name */
    bool in_scope;  /* the object can see that definition, so this is more than the best of several guesses */
};

struct resolution resolve_for(const struct object *caller, const char *name);

/* This library, or another copy of it. */
bool object_is_shim(const struct object *object);

/* A shared CUDA runtime. A static one has no visible symbols. */
bool object_is_runtime(const struct object *object);

/* Finds the module that a failed call was about, and the library that it belongs to. */
#pragma once

#include "stack/stack.h"
#include "track/failure_cache.h"
#include "track/module_ref.h"

struct failed_module {
    struct module_ref ref;
    const char *name; /* of the kernel or variable, or NULL */
    enum symbol_kind kind;
    bool from_runtime; /* a runtime loaded it, as part of a library that nvcc built */
    bool typical;      /* the failed module was not seen, and this is an example from the calling library */
    bool launch;       /* a launch needed it, even if the failed call was of another kind */
    bool dropped;      /* the driver's linker dropped it and reported success */
};

/* False if the module cannot be determined. `target` helps to choose among several candidates. */
bool locate_failed_module(struct arena *arena, const struct failure *failure, struct stack *stack,
                          const struct target *target, struct failed_module *failed_module);

/* Fills in the finding's origin and library. Returns the object that holds the code, or else the one that loaded it. */
struct object describe_owner(struct arena *arena, const struct module_ref *ref, struct stack *stack,
                             struct finding *finding);

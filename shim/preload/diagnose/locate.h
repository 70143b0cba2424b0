/* Which code a failed call was about. Call with the lock held. */
#pragma once

#include "runtime/stack.h"
#include "track/failure_cache.h"
#include "track/handles.h"

struct failed_module {
    struct module_ref ref;
    const char *name; /* of the kernel or variable, or NULL */
    enum symbol_kind kind;
    bool from_runtime; /* it is part of a library that nvcc built, not the program's own load */
    bool typical;      /* the module was not seen, and this is one of the calling library's that cannot load */
    bool launch;       /* it turned out to be needed for a launch, whatever the call was */
    bool dropped;      /* the driver's linker dropped it without a word */
};

/* False if there is no telling. `target` helps to choose where several modules come into question. */
bool locate_failed_module(struct arena *arena, const struct failure *failure, const struct stack *stack,
                          const struct target *target, struct failed_module *failed_module);

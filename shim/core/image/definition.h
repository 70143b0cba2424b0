/* What an image defines: kernels and variables. */
#pragma once

#include "image/parse_error.h"

enum definition {
    DEFINES_KERNEL,
    DEFINES_VARIABLE,
    DEFINES_MANAGED_VARIABLE,
};

/* Gets each mangled name, valid during the call. Returns whether to go on, and may set `fault`. */
struct definition_visitor {
    bool (*visit)(void *context, enum definition definition, const char *name, struct fault *fault);
    void *context;
};

#include "image/parse_error.h"

#include <stdarg.h>
#include <stdio.h>

bool fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(fault->text, sizeof fault->text, format, args);
    va_end(args);
    fault->kind = kind;
    return false;
}

bool fault_no_memory(struct fault *fault)
{
    return fault_set(fault, FAULT_NO_MEMORY, "out of memory");
}

const char *fault_keep(struct arena *arena, const struct fault *fault)
{
    if (fault->kind == FAULT_NO_MEMORY)
        arena->exhausted = true;
    return fault->kind == FAULT_DAMAGE || fault->kind == FAULT_UNSUPPORTED ? arena_strdup(arena, fault->text) : NULL;
}

/* Why some bytes could not be read. Only FAULT_DAMAGE says that something is wrong with them. */
#pragma once

#include "base/arena.h"

enum fault_kind {
    FAULT_NONE = 0,
    FAULT_DAMAGE,
    FAULT_UNSUPPORTED, /* a format that we do not know, or a size beyond our limits */
    FAULT_NO_MEMORY,
};

/* Starts as {0}. */
struct fault {
    enum fault_kind kind;
    char text[160]; /* the object, its place and the problem */
};

/* These return false, for the caller to pass on. */
__attribute__((format(printf, 3, 4))) bool fault_set(struct fault *fault, enum fault_kind kind, const char *format,
                                                     ...);
bool fault_no_memory(struct fault *fault);

/* A copy of the text. NULL if there was no fault, or if memory ran out then or now, which sets arena->exhausted. */
const char *fault_keep(struct arena *arena, const struct fault *fault);

/* Why some bytes could not be read. Only PARSE_CORRUPT says that something is wrong with them. */
#pragma once

#include "base/arena.h"

enum parse_error_kind {
    PARSE_OK = 0,
    PARSE_CORRUPT,
    PARSE_UNSUPPORTED, /* a format that we do not know, or a size beyond our limits */
    PARSE_NO_MEMORY,
};

/* Starts as {0}. */
struct parse_error {
    enum parse_error_kind kind;
    char text[160]; /* the object, its place and the problem */
};

/* These return false, for the caller to pass on. */
__attribute__((format(printf, 3, 4))) bool parse_error_set(struct parse_error *error, enum parse_error_kind kind,
                                                           const char *format, ...);
bool parse_error_no_memory(struct parse_error *error);

/* A copy of the text. NULL if there was no fault, or if memory ran out then or now, which sets arena->exhausted. */
const char *parse_error_keep(struct arena *arena, const struct parse_error *error);

/* Why some bytes could not be parsed. Only PARSE_CORRUPT means that the bytes are wrong. */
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
    char text[160]; /* names the object, its offset and what is wrong */
};

/* These two return false, so that the caller can return their result. */
__attribute__((format(printf, 3, 4))) bool parse_error_set(struct parse_error *error, enum parse_error_kind kind,
                                                           const char *format, ...);
bool parse_error_no_memory(struct parse_error *error);

/* Returns a copy of the text, or NULL if there was no error. If memory ran out, then or now, it returns NULL and sets
 * arena->exhausted. */
const char *parse_error_keep(struct arena *arena, const struct parse_error *error);

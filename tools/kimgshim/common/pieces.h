/* Splits an option's value that was pasted from another program's output. Nothing is allocated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A part of a string, which need not have a NUL after it. */
struct piece {
    const char *start;
    size_t length;
};

struct piece piece_of(const char *string);

/* Removes spaces, quotes, square brackets and a byte order mark from the ends. */
struct piece piece_trim(struct piece piece);

/* Takes from `rest` the text before the next separator, trimmed. Empty pieces are skipped. False at the end. */
bool piece_next(struct piece *rest, const char *separators, struct piece *piece);

/* Copies the piece with a NUL after it. False if it had to be cut to fit. */
bool piece_copy(struct piece piece, char *buffer, size_t size);

/* Whether the whole piece matches one of the shell patterns, which end with NULL. A piece of over 255 bytes matches
 * none. */
bool piece_matches(struct piece piece, const char *const *patterns);

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

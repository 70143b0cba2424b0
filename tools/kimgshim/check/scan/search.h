/* Finds fatbins, and a few other things, by their first bytes. Reads only forwards. */
#pragma once

#include "base/source.h"

enum {
    SEARCH_PATTERN_LIMIT = 5,
    SEARCH_CHUNK_LIMIT = 64 * 1024,
};

struct pattern {
    const char *bytes;
    size_t size; /* from 4 to 32 */
};

/* The pattern of a string literal, without its NUL. */
#define PATTERN(literal)               \
    {                                  \
        (literal), sizeof(literal) - 1 \
    }

struct search {
    const struct source *source;
    const struct pattern *patterns;
    size_t pattern_count;
    uint64_t end;

    uint64_t chunk_offset;
    size_t chunk_length, read_size;
    unsigned char chunk[SEARCH_CHUNK_LIMIT];
};

void search_start(struct search *search, const struct source *source, const struct pattern *patterns, size_t count,
                  uint64_t end);

/* Moves *offset on to the first place that holds one of the patterns, and returns that one. NULL at the end. */
const struct pattern *search_next(struct search *search, uint64_t *offset);

/* A few pieces of a file that has streamed past, as a source in which every other byte reads as 0xff. */
#pragma once

#include "base/arena.h"
#include "base/source.h"

/* Starts as {0}. */
struct sparse {
    struct arena arena;
    struct piece *pieces; /* in order, and not overlapping */
    size_t count;
};

/* Keeps a range of `source`, as far as it lies beyond those kept before. */
void sparse_keep(struct sparse *sparse, const struct source *source, uint64_t offset, size_t length);

struct source sparse_source(const struct sparse *sparse, uint64_t size);

/* Reads many reports of one job quickly. Nearly all of PyTorch's report is the names of the affected kernels, which are
 * the same for every rank, so each distinct list of them is parsed once. */
#pragma once

#include "base/text.h"
#include "model/report.h"

enum {
    LISTS_KEPT = 256
};

/* Starts as {0}. Reports that were read through it are valid until its arena is freed. */
struct list_cache {
    struct arena arena;
    struct known_list {
        const char *bytes; /* a whole JSON array */
        size_t size;
        struct strings names;
    } lists[LISTS_KEPT];
    size_t count;
};

/* Gives the same result as report_read_bytes. */
const char *report_read_cached(struct list_cache *cache, struct arena *arena, const char *bytes, size_t size,
                               struct report *report);

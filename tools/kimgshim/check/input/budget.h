/* Bounds the work on one file that is in no archive, with all that it holds. The bounds grow with the bytes that have
 * been read of it, so a large image passes, and a small file that unpacks without end is refused early. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as {.size = size}. */
struct input_budget {
    uint64_t size; /* may be SOURCE_SIZE_UNKNOWN */
    uint64_t read; /* of the input's own bytes */
    uint64_t unpacked, members;
    uint64_t named;       /* the bytes that were decompressed to name kernels */
    const char *exceeded; /* once a bound has been passed, a sentence that says so; else NULL */
};

/* False once a bound has been passed. */
bool budget_spend(struct input_budget *budget, uint64_t unpacked, uint64_t members);

/* How many more bytes may be decompressed to name kernels. Running out of these refuses nothing. */
uint64_t budget_for_naming(const struct input_budget *budget);

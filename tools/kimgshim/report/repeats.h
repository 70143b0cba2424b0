/* Reading many reports of one job quickly. Nearly all of PyTorch's report is the list of affected kernels, which comes
 * last and is the same for every rank, so it is parsed once. */
#pragma once

#include "base/text.h"
#include "report/report.h"

enum {
    ENDINGS_KEPT = 16
};

/* Starts as {0}. Reports that were read through it are valid until its arena is freed. */
struct repeats {
    struct arena arena;
    struct ending {
        const char *bytes;
        size_t size;
        struct affected *affected;
        size_t affected_count;
    } endings[ENDINGS_KEPT];
    size_t count;
};

/* Gives what report_read_bytes would. */
const char *report_read_repeated(struct repeats *repeats, struct arena *arena, const char *bytes, size_t size,
                                 struct report *report);

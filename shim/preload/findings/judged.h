/* A hash table of the loaded libraries that have been judged, each with its verdict and its kernels that lack an image.
 * It is filled only after a failure, once for each version of a file and each architecture. Any thread may call these
 * functions. */
#pragma once

#include "base/clock.h"
#include "base/util.h"
#include "loaded/objects.h"
#include "model/report.h"

/* Lives as long as the process. */
struct judged_library {
    const char *path; /* NULL if it has no device code */
    struct library_verdict verdict;
    bool optional;
    _Atomic(struct counted_kernels *) counted;
    struct arena arena;
    UT_hash_handle hh;
};

/* NULL if its file could not be read by the deadline or at all, or memory ran out. */
struct judged_library *library_judged(const struct object *object, const struct target *target,
                                      struct deadline deadline);

enum {
    /* The bytes that one scan may decompress to name kernels that no shared runtime registered. This much takes a few
     * milliseconds. */
    NAMING_BUDGET = 2 << 20
};

/* The library's kernels that lack an image. NULL if time or memory ran out. *budget is reduced. */
const struct affected *library_count(struct judged_library *library, const struct object *object,
                                     const struct target *target, struct deadline deadline, uint64_t *budget);

/* Whether it is a multi-architecture library that has all it needs on this GPU. */
bool library_gaps_are_expected(const struct judged_library *library);

/* A warning about the library as a whole, for when no failing module was seen. It has not been judged. */
struct finding library_finding(const struct judged_library *library, const struct device *device);

/* Forgets every library without reading the table, which a fork has left half changed. */
void judged_libraries_abandon(void);

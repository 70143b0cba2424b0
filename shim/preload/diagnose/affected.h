/* The library scan: a hash table of the loaded libraries, each with its verdict and its kernels that lack an image. It
 * is filled only after a failure, once for each library and architecture. Call with the lock held. */
#pragma once

#include "base/objects.h"
#include "base/util.h"
#include "model/report.h"

/* Lives as long as the process. */
struct judged_library {
    const char *path; /* NULL if it has no device code */
    struct library_verdict verdict;
    struct affected affected;
    bool counted;    /* `affected` has been filled */
    bool in_finding; /* a finding names it */
    struct arena arena;
    UT_hash_handle hh;
};

/* NULL when memory ran out. */
struct judged_library *library_judged(const struct object *object, const struct target *target);

/* Fills library->affected, if that has not been done. */
void library_count(struct judged_library *library, const struct object *object, const struct target *target);

/* A warning about the library as a whole, for when no failing module was seen. */
struct finding library_finding(const struct judged_library *library, const struct device *device);

/* Calls `visit` for each loaded library that has device code. */
void libraries_visit(const struct target *target, void (*visit)(struct judged_library *library, void *context),
                     void *context);

/* Appends to report->affected every loaded library with kernels that lack an image for this GPU. A multi-architecture
 * library that can run lacks some on purpose, so it is listed only if a finding names it. */
void libraries_list_affected(struct arena *arena, const struct target *target, struct report *report);

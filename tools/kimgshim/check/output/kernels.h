/* What reading has learnt of a file's kernels. Both forms of output show it. */
#pragma once

#include "kimgshim/check/judge/results.h"

/* Whether --kernels was given. */
static inline bool lists_kernels(const struct results *results)
{
    return results->request->naming == NAME_ALL;
}

/* The kernels that cannot load on the GPU. */
static inline struct named_kernels kernels_missing(struct arena *arena, const struct results *results,
                                                   const struct record *record, size_t gpu)
{
    if (!record->verdicts || record->verdicts[gpu].state == LIBRARY_UNKNOWN)
        return (struct named_kernels){0};
    return summary_kernels(arena, record->summary, record->verdicts[gpu].missing, names_kept(results->request->naming));
}

/* How many kernels a partly loading file has; 0 for any other, or if they were not counted. */
static inline size_t kernels_in_all(const struct record *record, size_t gpu)
{
    bool partial = record->verdicts && record->verdicts[gpu].state == LIBRARY_PARTIAL;
    return partial ? summary_kernels(NULL, record->summary, NULL, 0).count : 0;
}

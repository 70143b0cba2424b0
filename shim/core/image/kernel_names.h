/* Names the kernels of a summary's groups. This step follows the summary, and cannot change a verdict. In both
 * functions `wanted` has a flag for each group, or is NULL for all the groups with kernels. */
#pragma once

#include "image/summary.h"

/* Counts the kernels of the wanted groups and keeps the first `keep` names of each, if all their modules decompress
 * within *budget bytes, which is then reduced. The summary must have been made from the inventory. */
void summary_name_kernels(struct arena *arena, const struct source *source, const struct inventory *inventory,
                          const struct summary *summary, const bool *wanted, size_t keep, uint64_t *budget);

struct named_kernels {
    bool complete; /* otherwise the rest is empty */
    size_t count;
    struct strings names; /* mangled; at most `keep` */
};

struct named_kernels summary_kernels(struct arena *arena, const struct summary *summary, const bool *wanted,
                                     size_t keep);

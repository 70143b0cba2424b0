/* The drivers that run on the simulated GPU, and the GPUs that each supports there. */
#pragma once

#include "simgpu/models.h"

#include <stdbool.h>
#include <stddef.h>

struct release {
    const char *download; /* the version that conda-forge has, or NULL */
    unsigned branch;
    unsigned oldest_sm, newest_sm;
    unsigned untested_cuda; /* for a driver outside the table, the CUDA version that it reports; else 0 */
};

/* Newest first, and then one whose branch is 0. */
extern const struct release simulated_releases[];

/* NULL if the simulator has no GPU of that capability. */
const struct model *model_for(unsigned sm);

bool release_supports(const struct release *release, const struct model *model);

/* The CUDA version that it serves, major * 10 + minor. */
unsigned release_cuda(const struct release *release);

/* The capability that this driver reports for a GPU, which for Thor has changed. */
unsigned release_name_for_sm(const struct release *release, unsigned sm);

/* Groups the packages' verdicts into the findings that the text shows. */
#pragma once

#include "kimgshim/check/output/text.h"

/* One cause in one or more packages, on all the GPUs that share it. */
struct package_finding {
    enum reason reason;
    const char *cause;
    /* If not 0, the cause lies in this CUDA release and not in the package: the one that the driver must serve, or the
     * major release of a toolkit that cannot target the GPU. */
    unsigned cuda;
    gpu_set gpus;
    const struct checked_package *package; /* the most important one */
    const struct record *lead;             /* its file that shows the cause */
    size_t gpu;                            /* on which `lead` shows it */
    struct package_finding *next_merged;   /* the findings of the other packages */
    size_t merged_count;
    bool merged; /* into an earlier finding */
};

/* Returns the findings, the most serious first. Those with `merged` set are to be skipped. */
struct package_finding *findings_of(struct arena *arena, const struct results *results, size_t *count);

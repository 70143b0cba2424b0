/* Projects that ship CUDA code, and how each is told which GPUs to build for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum setting_kind {
    SETTING_NVCC = 0,    /* flags for nvcc */
    SETTING_ENVIRONMENT, /* variables for the build */
    SETTING_CMAKE,       /* -D options for cmake */
    SETTING_OTHER,       /* arguments for the project's own build command */
};

struct setting {
    enum setting_kind kind;
    const char *before, *after; /* around the list */
    /* One architecture: # is 86, ~ is 8.6, ^ is its family's 80, @ is AMPERE86, and ! is the suffix that it works best
     * with. NULL if the project has no setting. */
    const char *item;
    const char *between; /* NULL if a build can be for one architecture only */
    bool quoted;         /* always, and not only when the shell needs it */
};

struct project {
    const char *name;     /* NULL where only the way of building is known */
    const char *packages; /* patterns with spaces between, in lower case with - for _; a * ends a prefix */
    const char *files;    /* the same for file names, as they are */
    struct setting setting;
    const char *note;              /* one more thing that a rebuild needs */
    unsigned oldest_sm, newest_sm; /* what its source can be built for; 0 for no limit */
    bool is_pytorch;
    bool published;     /* a copy in no package is still more likely a download than the user's build */
    bool closed_source; /* it cannot be rebuilt */
    bool isolated;      /* pip cannot build it without fetching its build tools */
    bool torch_wheel;   /* it comes in PyTorch's variants */
    /* The release that dropped the GPUs before `dropped_below`, where that was not a major release of CUDA. */
    unsigned dropped_below;
    const char *dropped_in, *last_before_drop;
};

/* The projects other than NVIDIA's libraries, which are in catalog/libraries.c. The first that matches is used. */
const struct project *known_projects(size_t *count);

/* For a library of no known project, where only the way of building is known. */
extern const struct project generic_torch_extension, generic_torch_cmake_project, generic_cmake_project,
    generic_nvcc_project;

extern const struct setting cmake_setting;

/* Parts of the paths of the directories in which frameworks keep kernels that they compiled. Ends with NULL. */
extern const char *const kernel_caches[];

/* What the user asked of `kimgshim check`. */
#pragma once

#include "model/report.h"

enum {
    CHECK_GPU_LIMIT = 64
};

struct check_options {
    struct strings paths, ignore;
    bool active_environment; /* no path was given */
    bool kernels, json;

    /* `machine` has one device for each distinct architecture, and targets[i] goes with machine.devices[i]. */
    struct report machine;
    struct target targets[CHECK_GPU_LIMIT];
    bool gpus_named, driver_assumed;
    const char *no_gpu; /* why there are no devices */
};

enum options_outcome {
    OPTIONS_READY,
    OPTIONS_HELP_PRINTED, /* --help */
    OPTIONS_INVALID,      /* an error has been printed */
};

enum options_outcome options_read(struct arena *arena, int argc, char **argv, struct check_options *options);

/* Whether an --ignore pattern matches the whole path, or a part of it that starts with a name at or after `from`. */
bool options_ignore(const struct check_options *options, const char *path, size_t from);

/* What the user asked of `kimgshim check`. */
#pragma once

#include "model/report.h"

enum {
    CHECK_GPU_LIMIT = 64 /* that a user may name; the text output takes no more */
};

/* Whether the driver that --driver names can drive a GPU at all. */
enum driver_support {
    DRIVER_SERVES_GPU,   /* also where the driver was not named, or the GPU is not in the catalog */
    DRIVER_DROPPED_GPU,  /* sm_last_cuda gives the last that does */
    DRIVER_PREDATES_GPU, /* sm_first_cuda gives the first that does */
};

struct check_options {
    struct strings paths, ignore;
    bool active_environment; /* the paths stand for a Python environment: the active one, or an interpreter's */
    const char *python_path; /* PYTHONPATH, if an interpreter or the active environment is checked; else NULL */
    int pid;                 /* of the process whose libraries are checked, or 0 */
    struct strings requirements, requirement_files;
    const char *python; /* that wheels are downloaded for, or NULL */
    bool no_dependencies;
    bool kernels, json, files, strict;

    /* `machine` has one device for each distinct architecture, and targets[i] goes with machine.devices[i]. */
    struct report machine;
    struct target *targets;
    /* The driver serves at least targets[i].cuda, and is taken to be as new as the files need. */
    bool *driver_open_ended;
    enum driver_support *driver_support;
    /* A short form of the name that was typed or that the driver gave, such as "2080 Ti"; NULL for a capability. */
    const char **gpu_labels;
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

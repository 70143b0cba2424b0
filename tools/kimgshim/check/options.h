/* What the user asked of `kimgshim check`. */
#pragma once

#include "model/report.h"

enum {
    REQUEST_GPU_LIMIT = 64
};

struct request {
    struct strings paths, ignore;
    bool active_environment; /* no path was given */
    bool kernels, json;

    /* `machine` has one device for each distinct architecture, and targets[i] goes with machine.devices[i]. */
    struct report machine;
    struct target targets[REQUEST_GPU_LIMIT];
    bool gpus_named, driver_assumed;
    const char *no_gpu; /* why there are no devices */
};

enum request_outcome {
    REQUEST_READY,
    REQUEST_ANSWERED, /* --help */
    REQUEST_REFUSED,  /* after a complaint */
};

enum request_outcome request_read(struct arena *arena, int argc, char **argv, struct request *request);

/* Whether an --ignore pattern matches the whole path, or a part of it that starts with a name at or after `from`. */
bool request_ignores(const struct request *request, const char *path, size_t from);

/* Turns --gpu and --driver, or this machine and CUDA's variables, into the targets that files are judged for. */
#pragma once

#include "kimgshim/gpus/gpu_option.h"

enum {
    CHECK_GPU_LIMIT = 64 /* that a user may name; the text output takes no more */
};

/* Whether the driver that --driver names can drive a GPU at all. */
enum driver_support {
    DRIVER_SERVES_GPU,   /* also where the driver was not named, or the GPU is not in the catalog */
    DRIVER_DROPPED_GPU,  /* sm_last_cuda gives the last that does */
    DRIVER_PREDATES_GPU, /* sm_first_cuda gives the first that does */
};

/* The GPUs and the driver. */
struct hardware {
    /* `machine` has one device for each distinct architecture, and targets[i] goes with machine.devices[i]. */
    struct report machine;
    struct target targets[CHECK_GPU_LIMIT];
    /* The driver serves at least targets[i].cuda, and is taken to be as new as the files need. */
    bool driver_open_ended[CHECK_GPU_LIMIT];
    enum driver_support driver_support[CHECK_GPU_LIMIT];
    /* A short form of the name that was typed or that the driver gave, such as "2080 Ti"; NULL for a capability. */
    const char *gpu_labels[CHECK_GPU_LIMIT];
    bool gpus_named, driver_assumed;
    const char *no_gpu; /* why there are no devices */
};

struct gpu_request {
    struct gpu_choice gpus[4 * CHECK_GPU_LIMIT];
    size_t count;
    const char *driver;
    int pid; /* of the process whose CUDA variables apply, or 0 */
};

/* These two exit on bad usage. The first adds the value of one --gpu. */
void gpus_request(struct gpu_request *request, const char *list);
void gpus_choose(struct arena *arena, const struct gpu_request *request, struct hardware *hardware);

/* The target for a file with these images. An open-ended driver is as new as they need. */
struct target target_for(const struct hardware *hardware, size_t gpu, const struct module *images);

/* Turns --gpu and --driver, or this machine and CUDA's variables, into the targets that files are judged for. */
#pragma once

#include "kimgshim/check/options.h"
#include "kimgshim/gpus/gpu_option.h"

struct gpu_request {
    const char *command; /* the subcommand, for errors */
    struct gpu_choice gpus[4 * CHECK_GPU_LIMIT];
    size_t count;
    const char *driver;
};

/* Adds the value of one --gpu. On failure, prints an error. */
bool gpus_request(struct gpu_request *request, const char *list);

/* Fills in the options' GPUs and driver. On failure, prints an error. */
bool gpus_choose(struct arena *arena, const struct gpu_request *request, struct check_options *options);

/* Makes room for `count` GPUs in each of the options' arrays. */
void gpus_allocate(struct arena *arena, size_t count, struct check_options *options);

enum driver_support driver_support_for(unsigned sm, unsigned cuda);

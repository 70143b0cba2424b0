/* The configuration of a simulated run: its GPUs and its driver. */
#pragma once

#include "kimgshim/gpus/simulated.h"
#include "model/report.h"

struct sim_gpu {
    const struct model *model;
    const char *name;
    const struct device *reported; /* the report's GPU that this one stands for, or NULL */
};

struct sim_config {
    struct sim_gpu gpus[MAX_GPUS];
    size_t gpu_count;
    const struct release *release;
    const char *driver_version;
    bool driver_is_local; /* it is on the library path, and needs no download */
};

/* Has the model's own name if `name` is NULL. Fails if the simulator has no GPU of that capability. */
struct sim_gpu sim_gpu_make(struct arena *arena, unsigned sm, const char *name);

enum {
    MOST_NAMED_GPUS = 32 /* --each runs them one at a time, so it can take more than MAX_GPUS */
};

struct named_gpus {
    struct sim_gpu gpus[MOST_NAMED_GPUS];
    size_t count;
};

/* Adds the GPUs of a --gpu option, or fails. */
void named_gpus_add(struct arena *arena, struct named_gpus *named, const char *list);

/* Whether that driver supports all the configured GPUs. */
bool sim_config_suits(const struct sim_config *config, const struct release *release);

/* "NAME (sm_86)" for each GPU, with commas between. */
const char *sim_config_gpu_names(struct arena *arena, const struct sim_config *config);

/* The value of SIMGPU. */
const char *sim_config_simgpu_list(struct arena *arena, const struct sim_config *config);

/* What a simulated run will have: its GPUs and its driver. A function that returns false has complained. */
#pragma once

#include "kimgshim/common/simulated.h"
#include "model/report.h"

struct planned_gpu {
    const struct model *model;
    const char *name;
    const struct device *reported; /* the report's GPU that this one stands for, or NULL */
};

struct plan {
    struct planned_gpu gpus[MAX_GPUS];
    size_t gpu_count;
    const struct release *release;
    const char *driver_version;
    bool driver_is_local; /* it is on the library path, and needs no download */
};

/* Adds a GPU, under the model's own name if `name` is NULL. */
bool plan_gpu(struct arena *arena, struct plan *plan, unsigned sm, const char *name);

/* Adds the GPUs of a --gpu option. */
bool plan_named_gpus(struct arena *arena, struct plan *plan, const char *list);

/* Whether that driver can drive all the planned GPUs. */
bool plan_suits(const struct plan *plan, const struct release *release);

/* "NAME (sm_86)" for each GPU, with commas between. */
const char *plan_gpu_names(struct arena *arena, const struct plan *plan);

/* The value of SIMGPU. */
const char *plan_simgpu_list(struct arena *arena, const struct plan *plan);

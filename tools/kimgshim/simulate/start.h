/* Replaces this process with the command, on the configured GPUs and driver. */
#pragma once

#include "kimgshim/simulate/sim_config.h"

struct start_options {
    const struct report *like; /* or NULL */
    bool no_shim;
    bool announce; /* print which GPUs and driver these are */
};

/* Returns only if the command could not be started, with the exit status, after printing an error. */
int start_simulated(struct arena *arena, const struct sim_config *config, struct start_options options, char **command);

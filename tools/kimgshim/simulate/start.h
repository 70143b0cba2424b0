/* Replaces this process with the command, on the configured GPUs and driver. */
#pragma once

#include "kimgshim/simulate/sim_config.h"

struct start_options {
    const struct report *like; /* or NULL */
    bool no_shim;
    bool announce; /* print which GPUs and driver these are */
};

/* If the command cannot be started, prints an error and exits. */
_Noreturn void start_simulated(struct arena *arena, const struct sim_config *config, struct start_options options,
                               char **command);

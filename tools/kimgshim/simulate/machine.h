/* The simulated machine: the simulator, its NVML and nvidia-smi, and a check that the driver starts on it. */
#pragma once

#include "kimgshim/simulate/sim_config.h"

/* Fails unless the simulator was built or installed with this command. */
void require_simulator(struct arena *arena);

/* Sets the variables that put programs on the configured GPUs. */
void enter_simulated_machine(struct arena *arena, const struct sim_config *config);

/* Starts the driver of the library path on the GPUs, in another process. Returns NULL, or what went wrong. */
const char *why_gpus_do_not_start(struct arena *arena, const struct sim_config *config);

/* That process is this command, as `kimgshim simulate START_CHECK_OPTION CAPABILITY...`. */
#define START_CHECK_OPTION "--internal-start-check"

/* start_check.c: makes a context on each GPU, and compares its capability. Returns 0, or prints why not. */
int start_check_main(int count, char **capabilities);

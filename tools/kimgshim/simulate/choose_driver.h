/* Choosing the driver, and putting it where the command will find it. A function that returns false has complained. */
#pragma once

#include "base/arena.h"
#include "kimgshim/simulate/sim_config.h"

/* Completes a plan that has its GPUs. `wanted` is the value of --driver; it and `like` may be NULL. */
bool choose_driver(struct arena *arena, struct sim_config *config, const char *wanted, const struct report *like);

/* Downloads the planned driver if need be, and sets the library path. */
bool provide_driver(struct arena *arena, const struct sim_config *config);

/* Whether the planned driver will find its PTX compiler. */
bool has_ptx_compiler(const struct sim_config *config);

/* Makes it fail to find one. Call after provide_driver. */
bool hide_ptx_compiler(struct arena *arena);

/* The path of that version's libcuda.so.1 in the user's cache, where it is downloaded first if need be. It arrives
 * whole or not at all, and once however many processes ask. Complains and gives NULL if it cannot be had. */
const char *download_driver(struct arena *arena, const char *version);

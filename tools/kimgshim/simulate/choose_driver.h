/* Chooses the driver, and puts it where the command will find it. Each function fails if it cannot. */
#pragma once

#include "kimgshim/simulate/sim_config.h"

/* Completes a configuration that has its GPUs. `option` is the value of --driver; it and `like` may be NULL. */
void choose_driver(struct arena *arena, struct sim_config *config, const char *option, const struct report *like);

/* Downloads the chosen driver if need be, and sets the library path. */
void provide_driver(struct arena *arena, const struct sim_config *config);

/* Whether the chosen driver will find its PTX compiler. */
bool has_ptx_compiler(const struct sim_config *config);

/* Makes the driver fail to find its PTX compiler. Call after provide_driver. */
void hide_ptx_compiler(struct arena *arena);

/* download.c: returns the path of that version's libcuda.so.1 in the user's cache, after downloading it if need be.
 * The driver appears whole or not at all, and is downloaded once however many processes ask. */
const char *download_driver(struct arena *arena, const char *version);

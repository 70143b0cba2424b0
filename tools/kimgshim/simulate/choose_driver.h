/* Choosing the driver, and putting it where the command will find it. A function that returns false has complained. */
#pragma once

#include "kimgshim/simulate/plan.h"

/* Completes a plan that has its GPUs. `wanted` is the value of --driver; it and `like` may be NULL. */
bool choose_driver(struct arena *arena, struct plan *plan, const char *wanted, const struct report *like);

/* Downloads the planned driver if need be, and sets the library path. */
bool provide_driver(struct arena *arena, const struct plan *plan);

/* Whether the planned driver will find its PTX compiler. */
bool has_ptx_compiler(const struct plan *plan);

/* Makes it fail to find one. Call after provide_driver. */
bool hide_ptx_compiler(struct arena *arena);

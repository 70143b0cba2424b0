/* The GPUs that NVIDIA's kernel driver lists under /proc, which can be read without initialising CUDA. */
#pragma once

#include "model/report.h"

/* Fills in the report's devices. Each has no index, and no architecture unless the catalog knows its name. There are
 * none under WSL or on a Jetson. */
void gpus_list(struct arena *arena, struct report *report);

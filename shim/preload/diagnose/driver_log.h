/* The driver's log, from driver 575 on: the only sign of a load that passes no public call, as those of static runtimes
 * up to 11.8 do. */
#pragma once

#include "host/cuda_driver.h"

/* Starts listening, once. Call without the lock. */
void driver_log_listen(const struct driver_api *api);

bool driver_log_is_subscribed(void);

/* Whether a shared runtime's own load has failed. Its error comes out at a wrapped call if the runtime loads lazily,
 * and otherwise at any call, such as cudaMalloc. */
bool driver_log_left_to_runtime(void);

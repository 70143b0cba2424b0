/* The driver's log, from driver 575 on: the only sign of a load that passes no public call, as those of static runtimes
 * up to 11.8 do. */
#pragma once

#include "cuda/driver.h"

/* Starts listening, once. Call without the lock. */
void driver_log_listen(const struct driver_api *api);

bool driver_log_is_heard(void);

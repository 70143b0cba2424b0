/* Listens to the driver's log, which exists from driver 575. It is the only sign of a load that passes through no
 * public call, as the loads of static runtimes up to 11.8 do. */
#pragma once

#include <stdbool.h>

/* Starts listening, once. `driver` is an address that may be in the driver, or NULL. */
void driver_log_listen(const void *driver);

/* Deals with the latest message that came before its GPU was known to be in use. Call through run_isolated. */
void driver_log_catch_up(void);

/* Whether the log has shown a failed load by a shared runtime. The program gets that error from a wrapped call if the
 * runtime loads lazily, and otherwise from any call, such as cudaMalloc. */
bool driver_log_left_to_runtime(void);

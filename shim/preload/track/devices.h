/* The driver and GPUs of this process. The driver is asked once, while that is safe; the answers serve later, also
 * inside its callback and at exit. */
#pragma once

#include "host/cuda_driver.h"

/* Call these two without the lock, since they call CUDA. */

/* Finds the driver, and at first asks it for its GPUs. False if it is not there or has not started. */
bool devices_learn(struct driver_api *api);

/* The GPU that a call on this stream was about, or -1 if there is no telling. */
int device_in_use(const struct driver_api *api, void *stream);

/* Call the rest with the lock held. */

/* Only `driver` and `devices` are filled in, and they are empty until devices_learn has succeeded. */
const struct report *devices_known(void);

/* Only an error shows that the driver cannot find its PTX compiler; on some routes, only "unknown error" does. */
void devices_note_error(int error);

struct target device_target(const struct device *device);

void device_note_opened(int index);
bool device_was_opened(int index);

/* The driver and GPUs of this process. The driver is asked once, while that is safe; the answers serve later, also
 * inside its callback and at exit. */
#pragma once

#include "host/cuda_driver.h"

/* Call these two without the lock, since they call CUDA. */

/* Finds the driver, and at first asks it for its GPUs. False if it is not there or has not started. */
bool gpus_learn(struct driver_api *api);

/* The GPU that a call on this stream was about, or -1 if there is no telling. */
int gpus_in_use(const struct driver_api *api, void *stream);

/* Call the rest with the lock held. */

/* Only `driver` and `devices` are filled in, and they are empty until gpus_learn has succeeded. */
const struct report *gpus_known(void);

/* Only an error shows that the driver cannot find its PTX compiler; on some routes, only "unknown error" does. */
void gpus_note_error(int error);

struct target gpus_target(const struct device *device);

void gpus_note_opened(int index);
bool gpus_was_opened(int index);

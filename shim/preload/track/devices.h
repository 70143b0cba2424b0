/* The driver and the GPUs of this process. The driver is asked once, while that is safe. The results are kept for later
 * use, including inside the driver's callback and at exit. */
#pragma once

#include "host/cuda_driver.h"

/* Call these two without the lock, since they call CUDA. */

/* Finds the driver, and on the first call asks it for its GPUs. False if it is not loaded or not initialised. */
bool devices_learn(struct driver_api *api);

/* The GPU that a call on this stream used, or -1 if that cannot be determined. */
int device_in_use(const struct driver_api *api, void *stream);

/* Call the rest with the lock held. */

/* Only `driver` and `devices` are filled in, and they are empty until devices_learn has succeeded. */
const struct report *devices_known(void);

/* Records whether this error shows that the driver cannot find its PTX compiler. Some calls show that only as
 * ERROR_UNKNOWN. */
void devices_note_error(int error);

struct target device_target(const struct device *device);

void device_note_opened(int index);
bool device_was_opened(int index);

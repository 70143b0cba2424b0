/* The driver and the GPUs of this process. The driver is asked once, while that is safe. The results are kept for later
 * use, including inside the driver's callback and at exit. Any thread may call these functions. */
#pragma once

#include "host/cuda_driver.h"

/* Asks the driver for its GPUs, unless that has been done, and returns devices_known(). NULL if the driver is not
 * loaded or not initialised. `hint` is an address that may be in the driver, or NULL. */
const struct report *devices_learn(const void *hint);

/* The same without initialising the driver: unless it has been asked already, the GPUs are those that Linux lists, and
 * there may be none. NULL if no driver gives its version. */
const struct report *devices_list(void);

/* Only `driver.cuda` and `devices` are filled in, and they are empty until one of those has succeeded. */
const struct report *devices_known(void);

/* A copy of devices_known() with the driver's path and version, which are read from the file system. */
struct report devices_describe(struct arena *arena);

/* The GPU that a call on this stream used, or -1 if that cannot be determined. It may call CUDA. */
int device_in_use(void *stream);

/* Registers the callback for the driver's log, once, if the driver has a log. */
void devices_subscribe_to_log(log_callback *callback, const void *hint);
bool devices_log_is_subscribed(void);

/* The answer is kept for the driver's callback, which must not call CUDA. */
void devices_ask_loading_mode(void);
bool devices_load_lazily(void);

/* Whether the driver's library of this name is neither loaded nor beside libcuda. */
bool driver_library_is_absent(const char *name);

/* Records whether this error shows that the driver cannot find its PTX compiler. Some calls show that only as
 * ERROR_UNKNOWN, for which files are read. */
void devices_note_error(int error);

struct target device_target(const struct device *device);

/* A set of GPUs has a bit for each. */
static inline uint64_t device_bit(int index)
{
    return UINT64_C(1) << (index & 63);
}

/* The GPUs that have this one's architecture. */
uint64_t devices_alike(int index);
uint64_t devices_opened(void);

/* Asks the driver how many registers a kernel that has been launched on this GPU uses; -1 if it does not say.
 * `any_device` is whether the handle is a CUkernel, and not a CUfunction. */
int kernel_registers(const void *handle, bool any_device, int device);

/* Returns whether this is the first context on that GPU. */
bool device_note_opened(int index);
bool device_was_opened(int index);

/* Learns the GPUs, and asks which have a context. It is for a shim that did not see the contexts being made. */
void devices_ask_opened(void);

/* Call in the child after a fork. */
void devices_after_fork(void);

/* What the shim does when the process starts, opens a GPU and exits. A failure at those times identifies no kernel or
 * module, so the loaded libraries that cannot run are named as suspects. */
#pragma once

/* Call these three without the lock. */

/* A context now exists on this GPU. */
void watch_device_opened(int device);

/* Creating a context on this GPU failed. */
__attribute__((cold)) void watch_open_failed(const char *call, int error, int device);

/* Registers the exit handler, once. */
void lifecycle_watch_exit(void);

/* Emits a suspected finding for each loaded library whose code would give this error on a GPU in use. If `error` is 0,
 * it does so for each library that cannot run at all. Call with the lock held. */
void suspects_of_error(const char *call, int error, const char *error_name);

/* What the shim does when the process starts, opens a GPU, forks and exits. Any thread may call these functions. */
#pragma once

/* A context now exists on this GPU. `driver` is an address that may be in the driver, or NULL. */
void watch_device_opened(int device, const void *driver);

/* Creating a context on this GPU failed. */
__attribute__((cold)) void watch_open_failed(const char *call, int error, int device);

/* Registers the exit handler, once. */
void lifecycle_watch_exit(void);

/* What the shim does when the process starts, opens a GPU and forks. Any thread may call these functions. */
#pragma once

/* The code at `caller` has looked the driver up, as a runtime does when it starts. */
void watch_driver_found(const void *caller);

/* The code at `caller` has initialised the driver, in which `driver` may be an address. */
void watch_initialised(const void *driver, const void *caller);

/* A context now exists on this GPU. `driver` is an address that may be in the driver, or NULL. */
void watch_device_opened(int device, const void *driver);

/* Creating a context on this GPU failed. */
__attribute__((cold)) void watch_open_failed(const char *call, int error, int device);

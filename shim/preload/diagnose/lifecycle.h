/* What the shim does when the process starts, opens a GPU and forks. Any thread may call these functions. */
#pragma once

/* The program has initialised the driver, in which `driver` may be an address. */
void watch_initialised(const void *driver);

/* A context now exists on this GPU. `driver` is an address that may be in the driver, or NULL. */
void watch_device_opened(int device, const void *driver);

/* Creating a context on this GPU failed. */
__attribute__((cold)) void watch_open_failed(const char *call, int error, int device);

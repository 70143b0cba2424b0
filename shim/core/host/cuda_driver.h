/* Asks a loaded driver for its version and its GPUs. Only calls that succeed and change nothing are made, so the
 * program's pending error, its stream captures and the driver's log stay as they were. */
#pragma once

#include "host/cuda_api.h"
#include "loaded/objects.h"
#include "model/report.h"

/* A function that this driver lacks is NULL. */
struct driver_api {
#define DRIVER_QUERY_FIELD(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_QUERIES(DRIVER_QUERY_FIELD)
};

bool object_is_driver(const struct object *object);

/* False if no libcuda is loaded. Calls nothing in it. `hint` is an address that may be in the driver, or NULL. */
bool driver_find(struct driver_api *api, const void *hint);

/* Fills in the CUDA version that the driver serves, and its GPUs. False if the driver has not been initialised. */
bool driver_ask_machine(struct arena *arena, const struct driver_api *api, struct report *report);

/* Fills in the driver's path and version from the file system. */
void driver_describe_file(struct arena *arena, const struct driver_api *api, struct driver *driver);

/* The GPU that a call on this stream (NULL for none) uses, or -1 if there is no context to ask. */
int driver_device_in_use(const struct driver_api *api, void *stream);

/* Sets jit_forced and jit_disabled from CUDA's variables, as the driver reads them. */
void target_read_environment(struct target *target);

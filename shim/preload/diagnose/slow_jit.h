/* Prints a note once the driver has spent ten seconds compiling one library's PTX. No thread or timer is used, so the
 * note comes when a module is finished. */
#pragma once

#include "track/jit_time.h"

void charge_jit_time(const void *handle, const char *name);

/* Call after a driver function that may have compiled, or that follows a private load. The time is charged to the
 * library of the handle, or else to the one in which the name that was looked up lies. Both may be NULL. */
static inline void watch_jit_time(const void *handle, const char *name)
{
    if (jit_time)
        charge_jit_time(handle, name);
}

/* Prints a note once the driver has spent ten seconds compiling one library's PTX. No thread or timer is used: the time
 * is looked at when the compiler reads the clock, which it does for each kernel, and when it has finished a module. */
#pragma once

#include "track/jit_time.h"

void charge_jit_time(const void *handle, const char *name);

/* Call before a driver function that may compile this image, or the code of this handle. */
static inline void expect_jit(const void *image, const void *handle)
{
    jit_time.image = image;
    jit_time.handle = handle;
}

/* Call after any such function, and after one that follows a private load. The time is charged to the library of the
 * handle, or else to the one in which the name that was looked up lies. Both may be NULL. */
static inline void watch_jit_time(const void *handle, const char *name)
{
    expect_jit(NULL, NULL);
    if (jit_time.uncharged)
        charge_jit_time(handle, name);
}

/* Call while the thread is in the compiler. The driver holds its locks, so this calls no CUDA function. */
void watch_jit_progress(void);

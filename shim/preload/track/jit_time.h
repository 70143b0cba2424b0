/* Measures how long each thread spends in the driver's PTX compiler. The driver looks the compiler's entry up with
 * dlsym, and gets a function that times it. No public call would do, since runtimes up to 11.8 load by private ones. */
#pragma once

#include "base/util.h"

#define JIT_ENTRY_NAME "__cuda_CallJitEntryPoint"

/* Returns the function to give to the driver in place of `entry`. */
void *jit_entry_timed(void *entry);

struct jit_time {
    int64_t uncharged; /* nanoseconds that have not yet been charged to a library */
    int64_t entered;   /* when the thread entered the compiler; 0 while it is outside */
    int64_t examined;  /* when the compilation in progress was last looked at */
    /* What the driver call in progress is about. Both are NULL outside a wrapped load or lookup. */
    const void *image, *handle;
};

extern THREAD_LOCAL __attribute__((visibility("hidden"))) struct jit_time jit_time;

/* Measures how long each thread spends in the driver's PTX compiler. The driver looks the compiler's entry up with
 * dlsym, and gets a function that times it. No public call would do, since runtimes up to 11.8 load by private ones. */
#pragma once

#include "base/util.h"

#define JIT_ENTRY_NAME "__cuda_CallJitEntryPoint"

/* Returns the function to give to the driver in place of `entry`. */
void *jit_entry_timed(void *entry);

/* The nanoseconds that this thread has not yet charged to a library. */
extern THREAD_LOCAL __attribute__((visibility("hidden"))) int64_t jit_time;

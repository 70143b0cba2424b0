/* The wrappers report failed calls here, with any error code. Any thread may call these functions, and they leave
 * errno and CUDA's state unchanged. They end the process if KIMGSHIM_ON_ERROR says so. */
#pragma once

#include "track/events.h"

__attribute__((cold)) void watch_use_failed(const char *call, int error, enum api api, enum use use,
                                            const void *subject, void *stream);
__attribute__((cold)) void watch_load_failed(const char *call, int error, const void *image, const char *path);
__attribute__((cold)) void watch_lookup_failed(const char *call, int error, enum use use, const void *handle,
                                               const char *name, enum symbol_kind kind);

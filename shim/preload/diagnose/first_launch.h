/* Judges each kernel at its first launch, since a stub loads and launches without an error. Any thread may call these
 * functions, and they leave errno and CUDA's state unchanged. */
#pragma once

/* Call after a launch, or a graph's new kernel node, whose handle is not in track/launched.h. */
void watch_first_launch(const char *call, int error, const void *handle, void *stream);

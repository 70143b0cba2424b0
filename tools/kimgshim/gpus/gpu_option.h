/* The GPUs that a subcommand works with: those named by --gpu, or those of this machine. */
#pragma once

#include "kimgshim/gpus/gpu_name.h"
#include "model/report.h"

/* Reads a list as people, build scripts and nvidia-smi write it, and appends to the *count in `gpus`, repeats included.
 * If it cannot, appends a sentence to `error`. */
bool gpu_parse_list(const char *text, struct gpu_choice *gpus, size_t capacity, size_t *count, struct text *error);

/* probe.c: loads the driver, and fills report->driver and report->devices. Returns NULL, or why no GPU was found. */
const char *probe_machine(struct arena *arena, struct report *report);

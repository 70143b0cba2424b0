/* For the command, which has no CUDA program around it: loading the driver to see this machine's GPUs. */
#pragma once

#include "model/report.h"

/* Fills report->driver and report->devices. Returns NULL, or why there are no GPUs to see. */
const char *probe_machine(struct arena *arena, struct report *report);

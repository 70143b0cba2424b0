/* Reads the files that a running process has mapped. The process is neither stopped nor traced. */
#pragma once

#include "kimgshim/check/input/reading.h"

/* Call this after walk_paths, so that a file which both find is listed once. */
void read_process(struct reading *reading);

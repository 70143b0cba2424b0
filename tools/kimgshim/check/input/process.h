/* Checks the files that a running process has mapped. The process is neither stopped nor traced. */
#pragma once

#include "kimgshim/check/judge/results.h"

/* Call this after walk_paths, so that a file which both find is listed once. */
void check_process(struct results *results);

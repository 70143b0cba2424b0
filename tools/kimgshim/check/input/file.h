/* Looks at one file, wherever it lies. */
#pragma once

#include "kimgshim/check/results.h"

/* Tells what the file is from its first bytes, and adds what it holds to the survey. */
void check_file(struct survey *survey, const struct input *input);

/* From a file's device code to its record: the verdict on each GPU. */
#pragma once

#include "kimgshim/check/scan.h"

/* Adds a record, unless the file has neither kernels nor trouble. */
void judge_code(struct survey *survey, const struct input *input, struct code *code);

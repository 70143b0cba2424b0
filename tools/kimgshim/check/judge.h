/* From a file's device code to its record: the verdict on each GPU, and then the words for it. */
#pragma once

#include "kimgshim/check/code.h"

/* Adds a record, unless the file has neither kernels nor trouble. */
void judge_code(struct survey *survey, const struct input *input, struct code *code);

/* Fills in owners, reasons and fixes, once all the records are there. */
void judge_explain(struct survey *survey);

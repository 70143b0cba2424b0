/* The stages of `kimgshim check` that follow the reading of a file. */
#pragma once

#include "kimgshim/check/results.h"
#include "kimgshim/check/scan.h"

/* judge.c: adds a record with the file's verdict on each GPU, unless the file has neither kernels nor an error. */
void judge_code(struct survey *survey, const struct input *input, struct code *code);

/* demangle_check.c: gives an error to each record with a kernel name that is too long to demangle, and removes that
 * record's kernel names. */
void name_trial_run(struct survey *survey);

/* print_text.c and print_json.c: write the results to standard output. False when memory ran out. */
bool output_text(const struct survey *survey);
bool output_json(const struct survey *survey);

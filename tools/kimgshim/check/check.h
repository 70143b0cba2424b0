/* The stages of `kimgshim check` that follow the reading of a file. */
#pragma once

#include "kimgshim/check/results.h"
#include "kimgshim/check/scan.h"

/* judge.c: adds a record with the file's verdict on each GPU, unless the file has neither kernels nor an error. */
void judge_scan(struct results *results, const struct input *input, struct file_scan *scan);

/* print_text.c and print_json.c: write the results to standard output. False when memory ran out. */
bool print_text(const struct results *results);
bool print_json(const struct results *results);

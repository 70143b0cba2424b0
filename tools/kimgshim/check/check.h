/* The stages of `kimgshim check` that follow the reading of a file. */
#pragma once

#include "kimgshim/check/judge/results.h"
#include "kimgshim/check/scan/scan.h"

/* judge.c: adds a record with the file's verdict on each GPU, unless the file has neither kernels nor an error. */
void judge_scan(struct results *results, const struct input *input, struct file_scan *scan);

/* check.c: reads all that the options name, and then calls results_conclude. */
void results_gather(struct results *results);

/* Runs the stages that need all the records: owners and package verdicts. */
void results_conclude(struct results *results);

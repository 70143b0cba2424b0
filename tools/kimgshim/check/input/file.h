/* Passes one file, on disk or in an archive, to the reader of its format. */
#pragma once

#include "kimgshim/check/input/names.h"
#include "kimgshim/check/judge/results.h"
#include "kimgshim/check/scan/format.h"

/* Recognises the file by its content, and adds what it holds to the results. */
void check_file(struct results *results, const struct input *input);

/* Notes that the file is not read. That is an error if the user named the file. */
void file_pass_over(struct results *results, const struct input *input, const char *why);

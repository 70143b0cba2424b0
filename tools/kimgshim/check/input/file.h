/* Passes one file, on disk or in an archive, to the reader of its format. */
#pragma once

#include "kimgshim/check/input/reading.h"

/* Recognises the file by its content, and fills in what it holds. */
void read_file(struct reading *reading, struct input input, struct contents *contents);

/* Reads a file that is in no archive under a budget of its own, and adds it to the inputs. Returns its entry, or NULL.
 */
struct top_entry *read_top_file(struct reading *reading, const struct input *input);

/* If the budget has been exceeded, replaces the contents by the refusal. */
void refuse_if_over_budget(const struct reading *reading, struct contents *contents);

/* Notes that the file is not read. That is an error if the user named the file. */
void file_pass_over(const struct input *input, const char *why, struct contents *contents);

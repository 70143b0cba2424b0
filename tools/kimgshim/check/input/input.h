/* Goes through a path on disk: a file, or a folder and all below it. */
#pragma once

#include "image/inventory.h"
#include "kimgshim/check/results.h"

/* Checks every path of the request, each file once however many names it has. */
void walk_paths(struct results *results);

/* Checks every member. False, with nothing done, if the file is no archive. */
bool check_archive(struct results *results, const struct input *input);

/* `source` is a stream. Gives what inventory_read would, and in `embedded` the fatbins in other sections. Small modules
 * come opened, and with `names_wanted` all of them. Returns whether the file names one of PyTorch's libraries. */
bool elf_stream_read(struct arena *arena, const struct source *source, bool names_wanted, struct inventory *standard,
                     struct inventory *embedded);

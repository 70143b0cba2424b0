/* Reports the places that a Python environment imports from and that lie outside the paths being checked. They are not
 * read, because a source directory may also hold builds that are not in use. */
#pragma once

#include "kimgshim/check/input/reading.h"
#include "kimgshim/common/inode_set.h"

/* The files that may point outside. Starts as {0}. */
struct outside {
    struct outside_file *files;
    size_t count;
};

/* Remembers the file if it is pip's record of where a package came from, a .pth file of a package directory, or the
 * settings of a venv. `argument` is as in struct reading. */
void outside_note_file(struct arena *arena, struct outside *outside, const char *path, const char *argument);

/* Adds an entry for each place that the noted files point to and that is not in `visited`, to which it is added. */
void outside_report(struct arena *arena, const struct outside *outside, struct inode_set *visited,
                    struct reading *reading);

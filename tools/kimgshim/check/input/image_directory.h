/* Checks an OCI layout, or an extracted `docker save`, as the image that it is. */
#pragma once

#include "kimgshim/check/judge/results.h"
#include "kimgshim/common/inode_set.h"

/* Whether a directory with an entry of this name may be an image. */
bool name_marks_image(const char *name);

/* Does nothing if the directory is no image. Adds the layers to `visited`, so that a walk checks only the directory's
 * other files. */
void check_image_directory(struct results *results, const char *directory, bool named, struct arena *arena,
                           struct inode_set *visited);

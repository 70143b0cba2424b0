/* Reads an OCI layout, a skopeo `dir:` or an extracted `docker save` as the image that it is. */
#pragma once

#include "kimgshim/check/input/reading.h"
#include "kimgshim/common/inode_set.h"

/* Whether a directory with an entry of this name may be an image. */
bool name_marks_image(const char *name);

/* Does nothing if the directory is no image. Adds the layers to `visited`, so that a walk reads only the directory's
 * other files. */
void read_image_directory(struct reading *reading, const char *directory, bool named, struct arena *arena,
                          struct inode_set *visited);

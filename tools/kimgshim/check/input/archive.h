/* Reads archives of many files, such as wheels, tarballs and container images, and compressed files. */
#pragma once

#include "kimgshim/check/input/oci.h"

/* `runnable` says that its code is used where it lies, as a jar's is. In an environment or an image any other archive
 * is data: its code is not judged, and it is noted as unread unless it proves to have none. */
void read_archive(struct reading *reading, struct input input, enum format format, bool runnable,
                  struct contents *contents);

/* Reads a file that may be a layer of the image. `name` is what a manifest would call it. `contents` must stay in place
 * until container_finish. */
void read_layer(struct reading *reading, struct container *container, const char *name, const struct input *input,
                struct contents *contents);

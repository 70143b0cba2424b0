/* Checks archives of many files, such as wheels, tarballs and container images, and compressed files. */
#pragma once

#include "kimgshim/check/input/oci.h"

#define UNREAD_DAMAGED "it is damaged or over a limit"
#define UNREAD_CONDA_CACHE "it is in conda's cache of packages"

/* `runnable` says that its code is used where it lies, as a jar's is. In an environment or an image any other archive
 * is data: its code is not judged, and it is noted as unread unless it proves to have none. */
void check_archive(struct results *results, const struct input *input, enum format format, bool runnable);

/* Checks a file that may be a layer of the image. `name` is what a manifest would call it. */
void check_layer(struct results *results, struct container *container, const char *name, const struct input *input);

/* Turns the errors from `first_record` on into notes of unread files. */
void pass_over_errors(struct results *results, size_t first_record);

/* Decides what the cubins and PTX texts in a file's data sections mean, given that the file does not say. */
#pragma once

#include "image/inventory.h"

/* Whether to search a file's data sections, given the modules in its standard sections. `source` is NULL if the file
 * was streamed. */
bool data_is_worth_searching(struct arena *arena, const struct source *source, struct inventory *standard);

/* `embedded` has an item for each fatbin and each bare image that was found. This drops the bare images that are not
 * the file's own kernels, and sets `merged` unless it can tell which of the rest are alternatives to each other.
 * `source` is NULL if the file was streamed. */
void bare_images_arrange(struct arena *arena, const struct source *source, struct inventory *embedded);

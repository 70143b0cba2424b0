/* Decides what the cubins and PTX texts in a file's data sections mean, given that the file does not say. */
#pragma once

#include "image/inventory.h"

/* The driver, profilers and debuggers patch other programs' code, so most of their cubins are patches: relocatable, or
 * without a kernel. The few kernels that they also hold are for their own use. This drops all
 * the images of such a tool, and otherwise those without a kernel. */
void bare_images_drop_patches(struct inventory *bare);

/* Images that share a kernel are alternatives. Returns one module for each such set. */
struct inventory bare_images_group(struct arena *arena, const struct inventory *bare);

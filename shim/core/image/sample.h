/* Learns what entry headers do not show: which modules have kernels, and the toolkits of their cubins. It decompresses
 * a few modules, which it chooses by their headers alone. */
#pragma once

#include "image/inventory.h"

/* Sets `has_kernels` of the modules that it opens, and the toolkit of every cubin that it can. */
void inventory_sample(struct arena *arena, const struct source *source, struct inventory *inventory);

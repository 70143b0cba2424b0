/* Reads a host ELF file of any size in one pass, as it comes out of a decompressor. */
#pragma once

#include "image/inventory.h"

/* `source` is a stream. Gives what inventory_read would, and in `outside` the fatbins in other sections. Small modules
 * come opened, and with `names_wanted` all of them. Returns whether the file names one of PyTorch's libraries. */
bool one_pass_read(struct arena *arena, const struct source *source, bool names_wanted, struct inventory *standard,
                   struct inventory *outside);

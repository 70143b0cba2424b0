/* Reads a cubin or a PTX text that lies among a program's other data, in no fatbin. */
#pragma once

#include "image/inventory.h"

/* How each kind begins. Other data may begin in the same way. */
#define EMBEDDED_CUBIN_START \
    "\x7f"                   \
    "ELF\2\1"
#define EMBEDDED_PTX_START ".version"

/* These two read the image at *offset, which may reach as far as `end`, into an item with its kernels. They
 * return false if there is no whole image. Either way they move *offset on to where a search should continue. */
bool embedded_read_cubin(struct arena *arena, const struct source *source, uint64_t *offset, uint64_t end,
                         struct inventory_item *item);
bool embedded_read_ptx(struct arena *arena, const struct source *source, uint64_t *offset, uint64_t end,
                       struct inventory_item *item);

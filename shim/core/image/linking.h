/* Separately compiled (-rdc) code. Its parts stay in the file beside the module that was linked from them. */
#pragma once

#include "image/inventory.h"

#include <elf.h>

#define WRAPPER_SIGNATURE_OF_LINKED "\xb1\x43\x62\x46\x02\x00\x00\x00"

enum {
    WRAPPER_SIZE = 24,
    WRAPPER_SIGNATURE_SIZE = 8,
    WRAPPER_FATBIN_ADDRESS = 8, /* the offset of that field */
};

/* The offsets in the file of the fatbins that its wrappers call device-linked. Starts as {0}. */
struct linked {
    uint64_t *offsets;
    size_t count;
    bool unresolved; /* there is another, whose address the linker left to a relocation */
};

/* Adds the fatbin at a wrapper's `address`, which should lie in the section `modules`. False when memory ran out. */
bool linked_add(struct arena *arena, struct linked *linked, const Elf64_Shdr *modules, uint64_t address);

/* Gives the parts to the linked modules. Parts that nothing has linked yet become modules of their own.
 * False when memory ran out. */
bool linked_join(struct arena *arena, const struct linked *linked, const struct inventory *parts,
                 struct inventory *inventory);

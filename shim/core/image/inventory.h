/* All the modules that one file holds. */
#pragma once

#include "image/module.h"

struct inventory_item {
    struct module module;
    uint64_t offset;
    bool opened;               /* inventory_open has been tried */
    enum presence has_kernels; /* known once inventory_open has succeeded */
    struct strings kernels;
};

/* Starts as {0}. */
struct inventory {
    struct inventory_item *items;
    size_t count;
    size_t weight; /* the number of modules plus the number of images */
    bool merged;   /* the modules are embedded in data sections, so their use is unknown and they are judged as one */
    const char *error; /* the first thing that could not be read, and where; or NULL */
};

enum {
    INVENTORY_LIMIT = 1000000 /* on `weight`; cuFFT, the largest seen, is under a tenth of it */
};

/* The sections in which compilers put fatbins. */
#define SECTION_OF_MODULES ".nv_fatbin"
#define SECTION_OF_PARTS "__nv_relfatbin"
#define SECTION_OF_WRAPPERS ".nvFatBinSegment"

/* The record in SECTION_OF_WRAPPERS that marks a fatbin as device-linked (-rdc). */
#define WRAPPER_SIGNATURE_OF_LINKED "\xb1\x43\x62\x46\x02\x00\x00\x00"

enum {
    WRAPPER_SIZE = 24,
    WRAPPER_SIGNATURE_SIZE = 8,
    WRAPPER_FATBIN_ADDRESS = 8, /* the offset of the fatbin's address in the wrapper */
};

/* Functions here that return bool fail only when memory runs out. */

/* Reads the entry headers in a host ELF file's standard sections. */
bool inventory_read(struct arena *arena, const struct source *source, struct inventory *inventory);

/* Reads the fatbins that fill the source from `offset` to `end`. */
bool inventory_read_fatbins(struct arena *arena, const struct source *source, uint64_t offset, uint64_t end,
                            struct inventory *inventory);

/* Adds the item. Beyond INVENTORY_LIMIT, records an error instead. */
bool inventory_add(struct arena *arena, struct inventory *inventory, const struct inventory_item *item);

/* Records the parse error, unless there was an earlier one. */
bool inventory_note(struct arena *arena, struct inventory *inventory, const struct parse_error *error);

/* Decompresses one image to learn the item's kernels and the toolkit of its cubins. It does so only once. */
bool inventory_open(struct arena *arena, const struct source *source, struct inventory *inventory,
                    struct inventory_item *item);

/* How many bytes inventory_open would read, after decompression. */
uint64_t inventory_cost(const struct inventory_item *item);

/* Gives each cubin whose toolkit is not known the one that most opened modules have. */
void inventory_assume_toolkits(struct inventory *inventory);

/* Whether the images differ only in their kernels, so that they load on the same GPUs and drivers. */
bool images_are_alike(const struct image *a, const struct image *b);

/* Merges the file's distinct images into one module. The result does not show which module each came from. */
bool inventory_merge(struct arena *arena, const struct inventory *inventory, struct module *merged);

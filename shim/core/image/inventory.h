/* Lists the modules of one file from their headers. */
#pragma once

#include "image/module.h"

struct inventory_item {
    struct module module;
    uint64_t offset;
    uint64_t base;      /* in a static archive, where the member starts; the other offsets count from there */
    const char *object; /* the name of that member, or NULL */
    enum presence has_kernels;
    struct strings kernels; /* only of a bare image among a program's data */
    size_t group;           /* its place in the summary */
};

/* Starts as {0}. */
struct inventory {
    struct inventory_item *items;
    size_t count;
    size_t weight;     /* the number of modules plus the number of images */
    uint64_t unpacked; /* how many bytes inventory_sample has decompressed */
    const char *error; /* the first thing that could not be read, and where; or NULL */
};

/* The sections in which compilers put fatbins. */
#define SECTION_OF_MODULES ".nv_fatbin"
#define SECTION_OF_PARTS "__nv_relfatbin"

/* If memory runs out, these functions set arena->exhausted. */

/* Reads a host ELF file's standard sections. */
struct inventory inventory_read(struct arena *arena, const struct source *source);

/* Adds the fatbins that fill the source from `offset` to `end`. */
void inventory_read_fatbins(struct arena *arena, const struct source *source, uint64_t offset, uint64_t end,
                            struct inventory *inventory);

/* Adds the fatbin at `offset`, unless it sets `error`. Returns the offset after the last entry that was read. */
uint64_t inventory_read_fatbin(struct arena *arena, struct window *window, uint64_t offset, uint64_t end,
                               struct inventory *inventory, struct parse_error *error);

/* Adds the item, or records an error if the file has too many. */
void inventory_add(struct arena *arena, struct inventory *inventory, const struct inventory_item *item);

/* Records the error, unless it is NULL or there was an earlier one. `object` is as in an item. */
void inventory_note_in(struct arena *arena, struct inventory *inventory, const char *object, const char *error);

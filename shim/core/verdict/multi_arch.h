/* Recognises a multi-architecture library: one that has kernels for single GPUs on purpose, and picks among them at run
 * time. The answer does not depend on the GPU. */
#pragma once

#include "image/inventory.h"

/* A module with a larger image than this is assumed to hold kernels, and is not read. The largest seen without
 * kernels has 223 KiB, except in a static archive of device functions. */
enum {
    LARGEST_WITHOUT_KERNELS = 256 * 1024
};

enum {
    MAIN_MISSING_RATIO = 3, /* code is not the main code if the library has more than this many times as much other */
    MANY_GENERATIONS = 3,   /* publishers build for at least this many, and people for their own GPUs seldom do */
};

/* How many major architectures the module has machine code for; if it has none, any loadable image. */
unsigned generations_in(const struct module *module);

/* Whether every image has an `a` or `f` target. */
bool module_is_specific(const struct module *module);

/* The size of one of its images, as a measure of how much code it is. It is never 0. */
uint64_t module_weight(const struct module *module);

/* Whether the module was found to hold kernels, or is too large to be free of them. */
bool item_is_known_to_hold_kernels(const struct inventory_item *item);

/* The next three functions may open small modules. `source` is NULL if their bytes are no longer available. If memory
 * runs out, they set arena->exhausted. */

/* False only if the module is known to be free of kernels. */
bool item_may_hold_kernels(struct arena *arena, const struct source *source, struct inventory *inventory,
                           struct inventory_item *item);

/* The most generations that any module with kernels covers; 0 if no module has kernels. */
unsigned generations_in_widest(struct arena *arena, const struct source *source, struct inventory *inventory);

bool library_is_multi_arch(struct arena *arena, const struct source *source, struct inventory *inventory,
                           const char *path);

/* Whether the name alone suggests a multi-architecture library. It is for code that must not read the file. */
bool name_suggests_multi_arch(const char *path);

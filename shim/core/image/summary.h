/* A summary holds all that a verdict needs to know of one file. It depends only on the file's bytes. */
#pragma once

#include "image/elf.h"
#include "image/inventory.h"

/* Modules that differ only in their kernels, and so load on the same GPUs and drivers. */
struct module_group {
    struct module module; /* the first of them */
    const char *object;   /* in a static archive, the member that holds it; else NULL */
    size_t count;
    uint64_t bytes;   /* of one image of each; never 0 */
    bool has_kernels; /* or they were too large to read, and may have some */

    /* summary_name_kernels fills in the rest. No verdict uses it. */
    bool attempted;
    size_t modules_named, kernel_count;
    struct strings kernels;
};

struct summary {
    struct module_group *groups; /* in the order of the file */
    size_t count;
    bool merged; /* the modules lie in data sections, so their use is unknown and they are judged as one */
    struct elf_links links;
    const char *error; /* the first thing that could not be read, and where; or NULL */
};

/* If memory runs out, these functions set arena->exhausted. */

/* Groups the inventory's modules, and decompresses a few to learn their kernels and toolkits. The summary does not
 * point into the inventory. */
struct summary summary_make(struct arena *arena, const struct source *source, struct inventory *inventory);

/* The summary of an ELF file's standard sections. */
struct summary summary_read(struct arena *arena, const struct source *source);

bool summary_has_kernels(const struct summary *summary);

/* The file's distinct images, as one module. */
struct module summary_images(struct arena *arena, const struct summary *summary, bool only_with_kernels);

/* Chooses which of a file's modules to decompress before they are judged. A stream cannot go back for a module, so
 * whatever its verdict may depend on must be learnt as it passes. */
#pragma once

#include "image/inventory.h"
#include "kimgshim/check/options.h"

struct open_budget {
    const struct check_options *options;
    bool large_file;    /* too large to name all its kernels */
    bool skipped_large; /* a large module was left closed, so the file's kernels can no longer be counted */
    uint64_t for_names, for_toolkits; /* the decompressed bytes spent so far */
};

/* `file_size` may be SOURCE_SIZE_UNKNOWN. */
struct open_budget open_budget_of(const struct check_options *options, uint64_t file_size);

/* Whether to open the module because a verdict depends on its toolkit. If so, its cost is counted. Files on disk and
 * streams both ask this of each module in turn, and so learn the same toolkits. */
bool open_budget_take_for_toolkit(struct open_budget *budget, const struct inventory_item *item);

/* For a stream: whether an image is worth holding in memory until the rest of its module has passed. */
bool open_budget_may_need(const struct open_budget *budget, const struct image *image);

/* Whether to open the module, for its kernels or its toolkit. If so, its cost is counted. */
bool open_budget_take(struct open_budget *budget, const struct inventory_item *item);

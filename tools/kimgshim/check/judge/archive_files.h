/* Presents the package metadata that was kept from one archive as a file tree, so that package/ reads an archive as it
 * reads the disk. */
#pragma once

#include "package/tree.h"

/* What is kept of one member. */
struct package_metadata {
    const char *text;      /* the part of its contents that package/ reads */
    uint64_t size;         /* of the whole member; 0 if it is not known */
    size_t archive_length; /* of the archive's path when the member was read */
};

struct kept_file {
    const char *path;
    const struct package_metadata *metadata;
};

/* Paths start with "/" if the archive holds a root file system, and else with "./". In the second case an absolute
 * path, such as that of a package's source, is looked up on the disk, as it would be after unpacking. */
struct kept_tree {
    struct file_tree tree;
    bool is_root;
    struct kept_file *files;
    size_t count;
};

/* Sorts the files, and sets up `tree`. */
void kept_tree_finish(struct arena *arena, struct kept_tree *kept);

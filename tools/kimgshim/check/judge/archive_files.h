/* A place is where package/ looks for the owners of files: the disk, or the texts that were kept of one archive. */
#pragma once

#include "kimgshim/check/input/tree.h"
#include "package/tree.h"

struct kept_file {
    const char *path;
    const struct contents *contents;
};

struct place {
    struct file_tree tree;
    const char *archive; /* as printed; NULL for the disk */
    /* Paths start with "/" if the archive holds a root file system, and else with "./". In the second case an absolute
     * path, such as that of a package's source, is looked up on the disk, as it would be after unpacking. */
    bool is_root;
    struct kept_file *files;
    size_t count;
    struct record **records; /* owners_assign gathers these */
    size_t record_count;
};

struct place *place_of_archive(struct arena *arena, const char *path, const struct tree *tree);

void place_add_file(struct arena *arena, struct place *place, const struct tree_entry *entry);

/* Call this once all the files are there. Returns the tree for package/. */
const struct file_tree *place_finish(struct arena *arena, struct place *place);

/* The path of a member in that tree. */
const char *place_path(struct arena *arena, const struct place *place, const char *member);

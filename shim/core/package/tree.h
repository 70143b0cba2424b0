/* The files in which package records are looked for: the disk, or what `kimgshim check` kept of an archive. The root
 * directory is "", as in base/files.h, and a NULL path does not exist. */
#pragma once

#include "base/files.h"

struct file_tree {
    /* As source_open. */
    bool (*open)(const struct file_tree *tree, const char *path, struct source *source);
    /* As directory_list. */
    struct strings (*list)(const struct file_tree *tree, struct arena *arena, const char *directory, const char *prefix,
                           const char *suffix);
    /* Whether the file or directory exists. Sets *size, to 0 if that is not known. */
    bool (*find)(const struct file_tree *tree, const char *path, uint64_t *size);

    /* An archive's tree has no links, and its lists of files have all been rewritten as LIST_CSV. */
    bool is_archive;
    struct strings sites; /* of an archive: its site-packages directories */
};

extern const struct file_tree disk_tree;

bool tree_has(const struct file_tree *tree, const char *path);

/* The start of a text file, up to SMALL_RECORD_LIMIT bytes; or NULL. */
const char *tree_read(const struct file_tree *tree, struct arena *arena, const char *directory, const char *name);

/* Where the path leads if it is a link; else NULL. */
const char *tree_link_target(const struct file_tree *tree, struct arena *arena, const char *path);

enum {
    SMALL_RECORD_LIMIT = 256 * 1024
};

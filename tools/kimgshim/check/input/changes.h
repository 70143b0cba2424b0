/* The members of an archive or a layer, as changes to a tree. A later member may take a name, as after `tar --append`;
 * a hard link adds one; and a layer's whiteout deletes from the layers below. */
#pragma once

#include "kimgshim/check/input/archive_reader.h"

/* Starts as {arena, is_layer}, with an arena that lasts until the changes have been applied. */
struct changes {
    struct arena *arena;
    bool is_layer;
    struct change *items;
    size_t count;
};

/* Notes a member of any type. `contents` lives as long as the tree, and is NULL if there is nothing to remember. */
void changes_add(struct changes *changes, const struct archive_member *member, const struct contents *contents);

/* For a layer: if the member is a whiteout, notes that and returns true. */
bool changes_add_whiteout(struct changes *changes, const struct archive_member *member);

/* Applies the layers, lowest first, and returns the files that remain. NULL if none does. */
struct tree *changes_apply(struct arena *arena, const struct changes *const *layers, size_t count);

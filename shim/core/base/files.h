/* Looking around the file system. A NULL path, as a failed allocation leaves, is treated as one that does not exist. */
#pragma once

#include "base/arena.h"
#include "base/source.h"

/* The folder above, or NULL at the top. The root is "", so that "%s/name" works for it too. */
const char *parent_of(struct arena *arena, const char *path);

/* "FOLDER/NAME". */
const char *path_in(struct arena *arena, const char *folder, const char *name);

bool path_exists(const char *path);

/* The names in a folder that begin and end so, sorted. */
struct strings folder_list(struct arena *arena, const char *folder, const char *prefix, const char *suffix);

/* Opens a regular file; the caller closes source->fd. */
bool source_open(const char *path, struct source *source);

/* Looking around the file system. A NULL path, as a failed allocation leaves, is treated as one that does not exist. */
#pragma once

#include "base/arena.h"
#include "base/source.h"
#include "base/text.h"

/* The folder above, or NULL at the top. The root is "", so that "%s/name" works for it too. */
const char *parent_of(struct arena *arena, const char *path);

/* "FOLDER/NAME". */
const char *path_in(struct arena *arena, const char *folder, const char *name);

bool path_exists(const char *path);

/* The names in a folder that begin and end so, sorted. */
struct strings folder_list(struct arena *arena, const char *folder, const char *prefix, const char *suffix);

/* Opens a regular file; the caller closes source->fd. */
bool source_open(const char *path, struct source *source);

/* Up to `limit` bytes of a regular file with a NUL after them, or NULL. `length` may be NULL. */
char *read_small_file(struct arena *arena, const char *path, size_t limit, size_t *length);

/* Appends the source's bytes. False if there are more than `limit`, or memory ran out. */
bool document_read(const struct source *source, size_t limit, struct text *text);

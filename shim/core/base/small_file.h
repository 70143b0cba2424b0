/* Reading the start of a file that may be under /proc, or may not be a file at all. */
#pragma once

#include "base/arena.h"

/* Up to `limit` bytes of a regular file with a NUL after them, or NULL. `length` may be NULL. */
char *read_small_file(struct arena *arena, const char *path, size_t limit, size_t *length);

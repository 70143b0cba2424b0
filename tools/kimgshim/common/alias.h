/* Other names for paths that LD_PRELOAD and LD_LIBRARY_PATH cannot hold. The loader splits those at colons and at
 * spaces or semicolons, expands words that start with $, and has no quoting. */
#pragma once

#include "base/arena.h"

/* The absolute path itself if the loader can take it, or else the same file through a link that outlasts this process.
 * NULL if there is nowhere to put a link. */
const char *lasting_alias(struct arena *arena, const char *path);

/* The same, but with nowhere to write it gives a name that holds while this process lives, across exec.
 * Complains and gives NULL if even that fails. */
const char *loader_alias(struct arena *arena, const char *path);

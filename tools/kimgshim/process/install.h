/* Where our own files are: the installed libraries, and the user's cache. */
#pragma once

#include "base/arena.h"

#define SHIM_FILE_NAME "libkimgshim.so"

/* The real path of this command. Fails if it cannot be found. */
const char *find_own_command(struct arena *arena);

/* The real path of a library that was built or installed with this command. Fails if it is absent. */
const char *find_own_library(struct arena *arena, const char *file_name);

/* The absolute path of a directory in the user's cache, which may not exist yet. NULL if the user has no home. */
const char *cache_directory(struct arena *arena, const char *name);

/* The next two functions give an alias for a path that LD_PRELOAD and LD_LIBRARY_PATH cannot hold. The loader splits
 * those lists at colons and at spaces or semicolons, expands words that start with $, and has no quoting. */

/* The absolute path itself if the loader can take it, or else the same file through a link that outlasts this process.
 * NULL if there is nowhere to put a link. */
const char *lasting_alias(struct arena *arena, const char *path);

/* The same, but if no link can be made it returns a path that is valid while this process lives, even after exec.
 * Fails if there is no such path either. */
const char *loader_alias(struct arena *arena, const char *path);

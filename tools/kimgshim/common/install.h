/* Where our own files are: the installed libraries, and the user's cache. */
#pragma once

#include "base/arena.h"

#define SHIM_FILE_NAME "libkimgshim.so"

/* The real path of a library that was built or installed with this command. Complains and gives NULL if it is absent.
 */
const char *find_own_library(struct arena *arena, const char *file_name);

/* The absolute path of a folder in the user's cache, which may not exist yet. NULL if the user has no home. */
const char *cache_folder(struct arena *arena, const char *name);

/* Makes the folder and those above it. False with errno set. */
bool make_folders(struct arena *arena, const char *path);

/* What precedes the last slash of an absolute path. */
const char *folder_of(struct arena *arena, const char *path);

/* With every link followed; NULL if there is no such file. */
const char *real_path(struct arena *arena, const char *path);

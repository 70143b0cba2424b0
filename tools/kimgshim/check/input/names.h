/* What a file's name says about it. */
#pragma once

#include <stdbool.h>

/* Source code, text and the like, which is most of an environment and is never opened. */
bool name_is_plain_data(const char *path);

/* A wheel, a conda package, a tarball and so on. */
bool name_is_packed_archive(const char *path);

/* What such a file must be, as in "a wheel"; NULL if its name promises nothing. */
const char *name_promises(const char *path);

/* Whether a folder with an entry of this name is a Python or conda environment. */
bool name_marks_environment(const char *name);
bool folder_is_environment(const char *folder);

/* Whether the path leads through a folder of installed Python packages. */
bool path_is_in_packages(const char *path);

/* Makes an archive member's name relative and free of "." and repeated slashes, in place. ".." stays inside. */
void path_clean(char *path);

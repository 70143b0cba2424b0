/* What the name of a file or of an archive's member says about it. */
#pragma once

#include "base/util.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the name is that of source code or bytecode. Such files are most of an environment, so they are not opened
 * there. */
bool name_is_plain_data(const char *path);

/* Whether the name is that of a zip file whose code is run without being installed, such as a jar or an egg. */
bool name_is_runnable_zip(const char *path);

/* Whether the name is that of a PTX file, which may be compressed. */
bool name_is_ptx(const char *path);

/* Whether the name is that of a wheel, a conda package, a tarball or the like. */
bool name_is_archive(const char *path);

/* The format that a file of this name must have, as in "a wheel"; NULL if the name implies none. */
const char *expected_format_of(const char *path);

/* Whether a directory with an entry of this name is a Python or conda environment. */
bool name_marks_environment(const char *name);
bool directory_is_environment(const char *directory);

/* Whether the path leads through a directory of installed Python packages. */
bool path_is_in_packages(const char *path);

/* If the member lies in one of the packages of conda's cache, pkgs/NAME-VERSION-BUILD/, returns the rest of its name.
 */
const char *name_in_conda_cache(const char *member);

/* Makes an archive member's name relative and removes "." and repeated slashes, in place. ".." cannot leave the
 * root. */
void path_clean(char *path);

/* A 64-bit hash stands for a path in an archive, since there may be millions. `salt` separates different facts about
 * one path. */
static inline uint64_t hash_path(unsigned char salt, const char *path, size_t length)
{
    return fnv1a(fnv1a(FNV1A_START, &salt, 1), path, length);
}

/* For qsort and bsearch, over hashes or structs that begin with one. */
static inline int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

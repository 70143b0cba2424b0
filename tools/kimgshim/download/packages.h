/* Lists Python packages that are installed or were downloaded, and reads what they require. */
#pragma once

#include "base/arena.h"

struct python_package {
    const char *name, *version; /* the name is normalised */
    const char *path;           /* of its .dist-info directory, or its wheel */
    struct python_package *next;
};

/* The name and version in NAME-VERSION.dist-info or NAME-VERSION-TAGS.whl. The version is NULL for another name. */
struct python_package package_of_entry(struct arena *arena, const char *entry);
struct python_package package_of_url(struct arena *arena, const char *url);

/* The packages whose entries in the directories have this ending. Of two copies, only the earlier is listed. */
const struct python_package *packages_list(struct arena *arena, const struct strings *directories, const char *ending);

/* The wheels in a directory, packed or unpacked. */
const struct python_package *packages_downloaded(struct arena *arena, const char *directory);

/* NULL if the list has none of that name. */
const struct python_package *package_named(const struct python_package *package, const char *name);

/* The Requires-Dist lines. `package` may be NULL. */
struct strings package_requirements(struct arena *arena, const struct python_package *package);

/* Whether its wheel is for any platform, and so holds no compiled code. */
bool package_is_pure(struct arena *arena, const struct python_package *package);

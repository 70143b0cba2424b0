/* Reads the layout of Python environments: pyvenv.cfg, and the directories that hold packages. No program is run. */
#pragma once

#include "package/tree.h"

/* What the pyvenv.cfg under a prefix says; all zero if there is none. */
struct venv {
    bool exists, made_by_uv;
    const char *home;        /* the directory of the Python that it was made from */
    const char *shared_home; /* the same, if it uses that one's packages */
};

struct venv venv_read(const struct file_tree *tree, struct arena *arena, const char *prefix);

/* Appends the directory's real path, unless it is absent or already in the list. Returns whether it exists. */
bool sites_add(const struct file_tree *tree, struct arena *arena, struct strings *sites, const char *directory);

/* Does so for the package directories under a prefix, and returns whether it has any. `version` is a name such as
 * "python3.13t", or NULL for every version. */
bool sites_add_under(const struct file_tree *tree, struct arena *arena, struct strings *sites, const char *prefix,
                     const char *version);

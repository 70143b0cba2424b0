/* Finds who installed or built a file. It reads package records directly, and runs no program. */
#pragma once

#include "model/finding.h"
#include "package/tree.h"

/* For a file that this process has loaded. Fills in the build id, the owner and the linked libraries, from the file at
 * library->path and the package records around it. */
void library_identify(struct arena *arena, struct library *library);

struct owned_file {
    struct library *library; /* the caller sets `path`, which has no link among its directories, and `links_libtorch` */
    const char *root;        /* the directory whose records describe this copy of the package; NULL if there is none */
};

/* For any number of files, which are not opened. Fills in their owners. Each list of files is read a fixed number of
 * times, however many files it lists. */
void libraries_identify(struct arena *arena, const struct file_tree *tree, struct owned_file *files, size_t count);

/* For a package that is not installed yet. Fills in the pixi workspace or the uv project of the environment. */
void environment_identify(struct arena *arena, const char *prefix, struct library *library);

/* Whether the directory is a site-packages or a dist-packages. */
bool is_site(const char *directory);

/* The name of the package that owns the file, or NULL. */
const char *package_at(struct arena *arena, const char *path);

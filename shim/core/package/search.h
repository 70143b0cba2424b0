/* What the files of package/ share. All strings are in the search's arena. */
#pragma once

#include "package/identify.h"
#include "package/metadata.h"

struct owner_search {
    struct arena *arena;
    const struct file_tree *tree;
    bool in_process; /* this process loaded the file, so its interpreter and its search path apply to the file */

    /* pip.c reads the editable installs when it first needs them. */
    bool editables_read;
    struct editable_install *editables;
};

struct package {
    struct library facts; /* what is true of all its files */
    const char *root;     /* as in struct owned_file */
    bool provisional;     /* another package manager may have installed it, and then that one's record wins */
};

/* Where one kind of package manager lists the files of its packages. */
struct database {
    const char *directory; /* of the records, below the root; "" or starts with a slash */
    const char *suffix;    /* of a record's name */
    const char *list;      /* the list of files within a record; "" if the record is the list */
    enum list_format format;
    bool relative_to_record; /* else the listed paths are relative to the root */
    void (*describe)(struct owner_search *search, const char *record, struct package *package);
};

/* lists.c: sets packages[i] to the owner of paths[i], or to NULL. A path may be NULL. */
void packages_find(struct owner_search *search, const char *const *paths, const struct package **packages,
                   size_t count);

/* A function named describe_..._directory returns whether all below package->root belongs to one package, and if so
 * fills in the package.
 *
 * pip.c: pip and uv. */
extern const struct database wheel_database, egg_info_database;
bool describe_python_directory(struct owner_search *search, struct package *package);
bool owner_find_editable(struct owner_search *search, struct package *package);
void owner_find_python_facts(struct owner_search *search, struct package *package);

/* conda.c: conda, mamba, micromamba and pixi. */
extern const struct database conda_database;
bool describe_conda_directory(struct owner_search *search, struct package *package);
bool conda_has_version(struct owner_search *search, const char *prefix, const char *version);
bool owner_find_pixi(struct owner_search *search, const char *prefix, struct library *library);

/* Splits NAME-VERSION-BUILD, in which only the name may hold a dash. Returns the version with its build, or NULL. */
char *split_name(struct arena *arena, const char *record, struct library *library);

/* system.c: dpkg, pacman, rpm, Nix and Spack. */
extern const struct database dpkg_database, pacman_database;
bool describe_deb_directory(struct owner_search *search, struct package *package);
bool describe_store_directory(struct owner_search *search, struct package *package);
bool may_be_from_rpm(struct owner_search *search, const char *path);

/* local_build.c: the user's own build directories. */
bool is_for_python(const struct library *library);
bool owner_find_build(struct owner_search *search, struct library *library);
void owner_inspect_source(struct owner_search *search, struct library *library);

/* Who owns a file: the parts of library_identify. Each fills in `library` with strings from `arena`, and those that
 * return a bool say whether they found the owner. They read package records directly, and run nothing. */
#pragma once

#include "model/finding.h"

/* Reads the file at library->path and the package records around it, for its build id, owner and links. */
void library_identify(struct arena *arena, struct library *library);

/* owner_python.c: pip and uv. */
bool owner_find_wheel(struct arena *arena, const char *path, struct library *library);
bool owner_find_editable(struct arena *arena, const char *path, struct library *library);
void owner_find_interpreter(struct arena *arena, struct library *library); /* for a build in place */
void owner_find_other_copy(struct arena *arena, struct library *library);
void owner_find_torch(struct arena *arena, struct library *library);

/* owner_system.c: conda, and dpkg with its database in `directory`. */
bool owner_find_conda(struct arena *arena, const char *path, struct library *library);
bool owner_find_dpkg(struct arena *arena, const char *directory, const char *path, struct library *library);

/* Reorders the names of package records so that those which resemble the file come first. */
void put_likely_records_first(struct strings *records, const char *file);

/* owner_build.c: the user's own build folders. */
bool owner_find_build(struct arena *arena, struct library *library);
void owner_inspect_source(struct arena *arena, struct library *library);

enum {
    SMALL_RECORD_LIMIT = 256 * 1024
};

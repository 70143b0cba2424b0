/* Finds who installed or built a file. It reads package records directly, and runs no program. */
#pragma once

#include "model/finding.h"

/* Fills in the build id, the owner and the linked libraries, from the file at library->path and the package records
 * around it. */
void library_identify(struct arena *arena, struct library *library);

/* The rest are the parts of library_identify. Each fills in `library` with strings from `arena`, and those that return
 * a bool return whether they found the owner.
 *
 * pip.c: pip and uv. */
bool owner_find_wheel(struct arena *arena, const char *path, struct library *library);
bool owner_find_editable(struct arena *arena, const char *path, struct library *library);
void owner_find_interpreter(struct arena *arena, struct library *library); /* for a build in place */
void owner_find_other_copy(struct arena *arena, struct library *library);
void owner_find_torch(struct arena *arena, struct library *library);

/* conda_dpkg.c: conda, and dpkg with its database in `directory`. */
bool owner_find_conda(struct arena *arena, const char *path, struct library *library);
bool owner_find_dpkg(struct arena *arena, const char *directory, const char *path, struct library *library);

/* Reorders the names of package records so that those which resemble the file come first. */
void put_likely_records_first(struct strings *records, const char *file);

/* local_build.c: the user's own build directories. */
bool owner_find_build(struct arena *arena, struct library *library);
void owner_inspect_source(struct arena *arena, struct library *library);

enum {
    SMALL_RECORD_LIMIT = 256 * 1024
};

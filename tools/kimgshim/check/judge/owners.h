/* Finds the package that owns each checked file. */
#pragma once

#include "kimgshim/check/judge/results.h"

/* Keeps, as a record, what package/ may need of a member of an archive. Returns true if it read the member, which is
 * then metadata and cannot be checked. */
bool owners_keep(struct results *results, const struct input *input);

/* Fills in `library` and `package_root` of every record, and removes the records of metadata. Call it after
 * results_finish. The library's path is the one for commands: absolute on disk and in a root file system, and starting
 * with "./" in any other archive. */
void owners_assign(struct results *results);

/* The control file of a .deb is treated as if it lay here, among the package's files. */
#define DEB_CONTROL "DEBIAN/control"
bool is_deb_control(const char *path, const char *member);

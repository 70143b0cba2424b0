/* Finds the package that owns each checked file. */
#pragma once

#include "kimgshim/check/judge/results.h"

/* Fills in `library` and `package_root` of every record. The library's path is the one for commands: absolute on disk
 * and in a root file system, and starting with "./" in any other archive. */
void owners_assign(struct results *results);

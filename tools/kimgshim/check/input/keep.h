/* Keeps the members of an archive that package/ may read, without the parts that it has no use for. */
#pragma once

#include "kimgshim/check/input/reading.h"

/* The control file of a .deb is treated as if it lay here, among the package's files. */
#define DEBIAN_CONTROL "DEBIAN/control"

/* Sets `kept` and `size` if the member is such a one. Returns true if it read the member, which then holds no code. */
bool keep_record(struct arena *arena, const struct input *input, struct contents *contents);

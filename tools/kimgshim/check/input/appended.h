/* Finds an archive that follows other bytes in its file, as in an executable jar or a self-extracting installer. */
#pragma once

#include "kimgshim/check/input/reading.h"

/* For a script or a file of no known format. False, with nothing done, if no archive follows. */
bool read_appended(struct reading *reading, struct input input, const struct head *head, struct contents *contents);

/* For a host ELF file that can seek. */
void read_appended_to_program(struct reading *reading, struct input input, struct contents *contents);

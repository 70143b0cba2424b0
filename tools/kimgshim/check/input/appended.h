/* Finds an archive that follows other bytes in its file, as in an executable jar or a self-extracting installer. */
#pragma once

#include "kimgshim/check/judge/results.h"
#include "kimgshim/check/scan/format.h"

/* For a script or a file of no known format. False, with nothing done, if no archive follows. */
bool appended_check(struct results *results, const struct input *input, const struct head *head);

/* For a host ELF file. Call appended_prepare before the file is scanned, since a stream cannot go back. Pass its result
 * to appended_check_program afterwards. */
uint64_t appended_prepare(const struct input *input);
void appended_check_program(struct results *results, const struct input *input, uint64_t end);

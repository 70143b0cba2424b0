/* From the command line's files and folders into a summary. */
#pragma once

#include "kimgshim/report/merge.h"

/* Adds each report once, and complains of whatever cannot be read. False if there was any complaint. */
bool summary_add_paths(struct summary *summary, char *const *paths, size_t count);

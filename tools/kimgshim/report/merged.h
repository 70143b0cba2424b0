/* A finished summary as JSON. */
#pragma once

#include "kimgshim/report/merge.h"

/* Appends a report in the saved format: that of the first group's process, with one finding for each group. */
void merged_write(struct text *out, const struct summary *summary);

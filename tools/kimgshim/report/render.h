/* A finished summary as a bug report. */
#pragma once

#include "kimgshim/report/merge.h"

enum {
    MARKDOWN_LIMIT = 65536 /* GitHub's, in characters; we keep within as many bytes */
};

void markdown_write(struct text *out, const struct summary *summary);

/* Appends a report in the saved format: that of the first group's process, with one finding for each group. */
void merged_write(struct text *out, const struct summary *summary);

/* The kernel, its library, its images and the stacks. */
void details_add_finding(struct text *out, const struct summary *summary, const struct group *group);

/* The machine and the process of the group's example. */
void details_add_process(struct text *out, const struct group *group);

/* Writes a finished summary as a Markdown bug report, or as JSON. */
#pragma once

#include "kimgshim/report/merge.h"

enum {
    MARKDOWN_LIMIT = 65536 /* GitHub's limit in characters, applied here to bytes */
};

void markdown_write(struct text *out, const struct job_summary *summary);

/* merged.c: appends a report in the saved format. It describes the first group's process, and has one finding for each
 * group. */
void merged_write(struct text *out, const struct job_summary *summary);

/* details.c: appends the kernel, its library, its images and the stacks, as blocks of Markdown. */
void details_add_finding(struct text *out, const struct job_summary *summary, const struct group *group);

/* details.c: appends the machine and the process of the group's example. */
void details_add_process(struct text *out, const struct group *group);

/* The folded parts of a bug report: what maintainers ask for. Each appends blocks of Markdown. */
#pragma once

#include "kimgshim/report/merge.h"

/* The kernel, its library, its images and the stacks. */
void details_add_finding(struct text *out, const struct summary *summary, const struct group *group);

/* The machine and the process of the group's example. */
void details_add_process(struct text *out, const struct group *group);

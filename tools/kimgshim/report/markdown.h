/* A finished summary as a bug report. */
#pragma once

#include "kimgshim/report/merge.h"

enum {
    MARKDOWN_LIMIT = 65536 /* GitHub's, in characters; we keep within as many bytes */
};

void markdown_write(struct text *out, const struct summary *summary);

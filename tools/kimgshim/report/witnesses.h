/* Who had a finding, in words. */
#pragma once

#include "kimgshim/report/merge.h"

/* Appends "ranks 8-15 on 2 hosts", "3 processes on 1 host" or the like. Stays under 400 bytes. */
void text_add_witnesses(struct text *text, const struct group *group);

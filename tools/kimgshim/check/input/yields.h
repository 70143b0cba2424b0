/* `tar --append` adds a member under a name that is already there, and unpacking keeps only the last. */
#pragma once

#include "kimgshim/check/results.h"

/* Starts as {0}. */
struct yields {
    struct arena arena;
    struct yield *by_name;
};

/* Notes that the member of this name gave the survey's records from `first` on, and supersedes its namesake's. */
void yields_note(struct yields *yields, struct survey *survey, const char *name, size_t first);

void yields_free(struct yields *yields);

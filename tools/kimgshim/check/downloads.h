/* The wheels behind `check REQUIREMENT` and `check -r FILE`. */
#pragma once

#include "kimgshim/check/judge/results.h"
#include "kimgshim/download/installer.h"

/* Downloads into downloader->wheels, and notes in the results which lines of the files have no wheel. On failure,
 * prints an error. */
bool download_requirements(struct downloader *downloader, struct results *results);

/* Takes the scratch directory out of the records' paths, and aims their advice at the user's environment. */
void describe_downloads(const struct downloader *downloader, struct results *results);

/* The wheels behind `check REQUIREMENT` and `check -r FILE`. */
#pragma once

#include "kimgshim/check/judge/results.h"
#include "kimgshim/check/options.h"
#include "kimgshim/download/installer.h"

/* Downloads into downloader->wheels, adds that to the options' paths, and notes in the inputs which lines of the files
 * have no wheel. On failure, prints an error. */
bool download_requirements(struct downloader *downloader, struct check_options *options, struct inputs *inputs);

/* Takes the scratch directory out of the results' paths, and aims their advice at the user's environment. */
void describe_downloads(const struct downloader *downloader, struct results *results);

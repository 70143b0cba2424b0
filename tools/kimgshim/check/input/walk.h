/* Visits the paths that were given: a file, standard input, or a directory and all below it. */
#pragma once

#include "kimgshim/check/judge/results.h"

/* A file with several names is checked once. */
void walk_paths(struct results *results);

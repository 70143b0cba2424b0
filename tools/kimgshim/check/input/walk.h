/* Visits the paths that were given: a file, standard input, or a directory and all below it. */
#pragma once

#include "kimgshim/check/input/reading.h"

/* A file with several names is read once. */
void walk_paths(struct reading *reading);

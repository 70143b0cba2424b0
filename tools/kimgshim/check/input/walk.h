/* Goes through a path on disk: a file, or a folder and all below it. */
#pragma once

#include "kimgshim/check/results.h"

/* Checks every path of the request, each file once however many names it has. */
void walk_paths(struct survey *survey);

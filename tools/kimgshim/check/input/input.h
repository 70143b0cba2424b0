/* The readers of the inputs of `kimgshim check`: directories and streamed ELF files. */
#pragma once

#include "image/inventory.h"
#include "kimgshim/check/results.h"

/* walk.c: checks every path that was given. A file with several names is checked once. */
void walk_paths(struct results *results);

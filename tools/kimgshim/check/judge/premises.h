/* Finds where a step for a checked file can be followed. The file may be in an archive, and not installed here. */
#pragma once

#include "kimgshim/check/judge/results.h"

/* The record's library, with its premises. */
struct library library_with_premises(struct arena *arena, const struct record *record);

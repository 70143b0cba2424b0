/* The survey on standard output. Each returns false when memory ran out. */
#pragma once

#include "kimgshim/check/results.h"

bool output_text(const struct survey *survey);
bool output_json(const struct survey *survey);

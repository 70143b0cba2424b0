/* Writes the results to standard output. Both functions return false when memory ran out. */
#pragma once

#include "kimgshim/check/results.h"

bool print_text(const struct results *results);
bool print_json(const struct results *results);

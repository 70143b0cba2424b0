/* Writes the results to standard output. Both functions return false when memory ran out. */
#pragma once

#include "kimgshim/check/judge/results.h"

#include <jansson.h>

bool print_text(const struct results *results);
bool print_json(const struct results *results);

/* Prints the value and frees it. False if it is NULL, or memory ran out. */
bool print_json_value(json_t *root);

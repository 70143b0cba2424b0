/* Writes the results to standard output. */
#pragma once

#include "kimgshim/check/judge/results.h"

#include <jansson.h>

void print_text(const struct results *results);
void print_json(const struct results *results);

/* Prints the value and frees it. */
void print_json_value(json_t *root);

/* Saves the records, with their summaries and owners, as JSON. They can then be judged for other GPUs without their
 * files. The form is private to one build, and leaves out what only advice and kernel names need. */
#pragma once

#include "kimgshim/check/judge/results.h"

#include <jansson.h>

/* Takes what results_list has filled in. NULL when memory ran out. */
json_t *json_of_records(const struct results *results);

/* Stands in for results_list. False if the value is damaged, or memory ran out. */
bool records_of_json(struct results *results, json_t *saved);

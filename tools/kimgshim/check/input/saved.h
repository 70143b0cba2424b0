/* Saves the tree of inputs as JSON, so that it can be judged again for other GPUs without its files. The form is
 * private to one build. Kernel names are left out. */
#pragma once

#include "kimgshim/check/input/tree.h"

#include <jansson.h>

/* Each file is saved under its name below its argument. NULL when memory ran out. */
json_t *json_of_inputs(const struct inputs *inputs);

/* False if the value is damaged, or memory ran out. */
bool inputs_of_json(struct arena *arena, json_t *saved, struct inputs *inputs);

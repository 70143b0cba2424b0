/* Sibling builds are builds of one library for different CUDA releases or GPUs, of which a program loads one. Their
 * paths differ only in a word such as cuda_v12, cu126 or sm90. */
#pragma once

#include "kimgshim/check/results.h"

/* Sets `siblings` of every record whose path has such a word. Call it after owners_assign. */
void siblings_find(struct results *results);

/* Of the file and its siblings, the one that loads on this GPU with the oldest driver; NULL if none loads. */
const struct record *siblings_best(const struct record *record, size_t gpu);

/* Keeps kernel names that would never finish demangling away from the output. */
#pragma once

#include "kimgshim/check/results.h"

/* Gives trouble to each record with such a name, and takes its kernels' names away. */
void name_trial_run(struct survey *survey);

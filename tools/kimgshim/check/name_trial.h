/* A mangled name may refer back to its own parts, so 400 bytes can stand for terabytes, and the C++ library's
 * demangler cannot be stopped. The names that are to be shown are therefore tried first in a process that can be. */
#pragma once

#include "kimgshim/check/survey.h"

/* Gives trouble to each record with such a name, and takes its kernels' names away. */
void name_trial_run(struct survey *survey);

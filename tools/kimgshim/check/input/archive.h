/* Archives of many files: wheels, conda packages, tarballs and container images. */
#pragma once

#include "kimgshim/check/results.h"

enum {
    BUNDLE_DEPTH_LIMIT = 3 /* an image's layers, a conda package's parts and static archives add nothing to it */
};

/* Checks every member. False, with nothing done, if the file is no archive. */
bool bundle_check(struct survey *survey, const struct input *input);

/* Modules made from a list of image names, for tests that need no bytes. */
#pragma once

#include "image/module.h"

/* Reads "sm_80,sm_90a,compute_80@13.2". An image without an @ comes from `toolkit`, major * 10 + minor. */
struct module module_of_names(struct arena *arena, const char *names, unsigned toolkit);

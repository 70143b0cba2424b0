/* Why the driver did not use each of a module's images. */
#pragma once

#include "model/finding.h"

struct passed_over {
    struct image image; /* first, so that it can stand for the image */
    const char *why;
};

/* One for each image of the finding's module, and for each different one in its parts. */
struct passed_over *images_passed_over(struct arena *arena, const struct finding *finding, size_t *count);

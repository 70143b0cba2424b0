/* An image's own bytes, unpacked if need be. */
#pragma once

#include "image/module.h"
#include "image/parse_error.h"

struct payload {
    struct source source;
    void *unpacked;
};

/* Call payload_close whatever the result. */
bool payload_open(struct payload *payload, const struct source *source, const struct image *image, struct fault *fault);
void payload_close(struct payload *payload);

/* Phrases that every output shares, so that the shim, `check` and `report` word a fact alike. Nothing is escaped. */
#pragma once

#include "base/text.h"
#include "model/finding.h"

/* "machine code for sm_80 sm_90; PTX for compute_90", the parts of a device-linked module included. */
void phrase_images(struct text *out, const struct module *module);

/* "libtorch 2.10.0, conda" or "your own build"; nothing if the owner is not known. */
void phrase_owner(struct text *out, const struct library *library);

/* "no kernel image for sm_87 in libtorch_cuda.so, kernel NAME", or what is true instead. */
void phrase_headline(struct text *out, const struct finding *finding);

struct rejected_image {
    struct image image; /* first, so that it can stand for the image */
    const char *why;
};

/* One for each image of the finding's module, and for each different one in its parts. */
struct rejected_image *rejected_images(struct arena *arena, const struct finding *finding, size_t *count);

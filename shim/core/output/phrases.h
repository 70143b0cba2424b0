/* Phrases that the shim, `check` and `report` share, so that they describe a fact in the same words. Nothing is
 * escaped. */
#pragma once

#include "base/text.h"
#include "model/finding.h"

/* Appends "machine code for sm_80 sm_90; PTX for compute_90" or the like, including a device-linked module's parts. */
void phrase_images(struct text *out, const struct module *module);

/* Appends "libtorch 2.10.0, conda", "your own build" or the like; nothing if the owner is not known. */
void phrase_owner(struct text *out, const struct library *library);

/* Appends "driver 575 (CUDA 12.9)", or "a driver for CUDA 14.0" if that is newer than the catalog. */
void phrase_driver(struct text *out, unsigned cuda);

/* The start of a headline, such as "no kernel image". */
const char *headline_start(const struct finding *finding);

enum name_length {
    NAME_TELLING, /* with the template argument that tells kernels apart */
    NAME_BRIEF,   /* for a headline above a line that has that */
};

/* Appends "no kernel image for sm_87 in libtorch_cuda.so, kernel NAME", or the headline that fits the finding's
 * cause. */
void phrase_headline(struct text *out, const struct finding *finding, enum name_length length);

struct rejected_image {
    struct image image; /* first, so that a pointer to this struct also points to the image */
    const char *why;
};

/* Lists why the driver did not use each image of the finding's module, and each distinct image of its parts. */
struct rejected_image *rejected_images(struct arena *arena, const struct finding *finding, size_t *count);

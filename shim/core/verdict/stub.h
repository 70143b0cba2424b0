/* Decides whether a stub is a fault. Many are not: healthy programs launch kernels that are empty in every image. */
#pragma once

#include "image/stubs.h"
#include "verdict/verdict.h"

/* The place of the image that the target gets from the module itself, and not from its parts. False if none loads. */
bool chosen_image(const struct module *module, const struct target *target, size_t *chosen);

/* Whether the image has the kernel that the `chosen` one lacks, or has a real body for its stub. */
bool image_has_more(const struct image *image, const struct image *chosen);

/* Of the images that do, the one for the oldest GPU; or NULL. */
const struct image *oldest_with_more(const struct module *module, const struct image *chosen);

enum stub_verdict {
    STUB_HARMLESS, /* also if the chosen image has no stub */
    STUB_SUSPECT,
    STUB_FAULT,
};

enum stub_verdict judge_stub(const struct stub *stub, const struct target *target);

/* Which of PyTorch's official Linux wheels cover which GPUs. Advice only: verdicts come from the file itself. */
#pragma once

#include "verdict/verdict.h"

struct torch_wheel {
    unsigned cuda;    /* 128 for the variant cu128 */
    unsigned release; /* major * 100 + minor: the one nearest to the installed release that has this variant */
    unsigned lacks;   /* of a chosen one: another of the wanted GPUs that it does not cover, or 0 */
    bool fails;       /* of the installed one: it was seen not to cover the GPU, whatever the table says */
};

/* "2.5.1+cu118" gives 205; 0 for NULL or anything else. */
unsigned torch_release_of(const char *text);

/* Finds the wheel that covers the target and is the smallest step from the installed release and variant, either of
 * which may be 0 for unknown. One that also covers the `others` is preferred. False if none does. */
bool torch_wheel_for(const struct target *target, const unsigned *others, size_t other_count, bool aarch64,
                     struct torch_wheel installed, struct torch_wheel *wheel);

/* The oldest Python that a release has wheels for: 9 for 3.9. */
unsigned torch_oldest_python(unsigned release);

enum {
    TORCH_OLDEST_SM = 37 /* of any variant in the table */
};

/* Where the variants are published; "cu128" and the like follows. */
#define TORCH_INDEX "https://download.pytorch.org/whl/"

/* Decides whether a compiler of some CUDA release can make an image. Pure functions. */
#pragma once

#include "verdict/verdict.h"

/* NVIDIA's compilers have this text in their read-only data, followed by their release. */
#define COMPILER_RELEASE_MARK "Cuda compilation tools, release "

/* A range of CUDA releases; 0 for no known limit. */
struct toolkits {
    unsigned first, last;
};

/* Reads a compiler's name for an image: "sm_121a", "compute_90" or "lto_90". False for any other text, or NULL. */
bool image_of_name(const char *name, struct image *image);

/* The releases that can make the image. */
struct toolkits toolkits_for_image(const struct image *image);

/* One of COMPILER_CAUSES, or CAUSE_NONE if that release is not known to refuse the image. */
enum cause judge_request(const struct image *image, unsigned release);

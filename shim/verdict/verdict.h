/* Will this module load on that GPU, and if not, why? Pure functions. */
#pragma once

#include "image/module.h"

/* In order: the first cause that fits is the cause. The names are part of the JSON formats. */
#define CAUSES(X)                                       \
    X(CAUSE_BAD_IMAGE, "bad-image")                     \
    X(CAUSE_KERNEL_NOT_IN_IMAGE, "kernel-not-in-image") \
    X(CAUSE_JIT_FORCED, "jit-forced")                   \
    X(CAUSE_JIT_DISABLED, "jit-disabled")               \
    X(CAUSE_JIT_MISSING, "jit-missing")                 \
    X(CAUSE_PTX_SHADOWED, "ptx-shadowed")               \
    X(CAUSE_PTX_TOO_NEW, "ptx-too-new")                 \
    X(CAUSE_DRIVER_TOO_OLD, "driver-too-old")           \
    X(CAUSE_JETSON, "jetson")                           \
    X(CAUSE_ARCH_SPECIFIC, "arch-specific")             \
    X(CAUSE_GPU_TOO_NEW, "gpu-too-new")                 \
    X(CAUSE_GPU_TOO_OLD, "gpu-too-old")                 \
    X(CAUSE_NOT_BUILT, "not-built")                     \
    X(CAUSE_UNKNOWN, "unknown")

enum cause {
    CAUSE_NONE,
#define CAUSE_ENUMERATOR(enumerator, name) enumerator,
    CAUSES(CAUSE_ENUMERATOR)
};

/* NULL for CAUSE_NONE. */
const char *cause_name(enum cause cause);

/* Everything but the code that decides a load. */
struct target {
    unsigned sm;   /* the GPU's capability: 87 for 8.7 */
    unsigned cuda; /* the CUDA version that the driver serves, major * 10 + minor: 129 */
    bool jit_forced, jit_disabled, jit_missing;
};

/* Sets jit_forced and jit_disabled from CUDA's variables, as the driver reads them. */
void target_read_environment(struct target *target);

struct verdict {
    enum cause cause;          /* CAUSE_NONE: it loads. CAUSE_UNKNOWN: we cannot tell */
    int error;                 /* what cuModuleLoadData would return */
    const struct image *image; /* the one that loads, or that the cause is about; may be NULL */
};

struct verdict judge_module(const struct module *module, const struct target *target);

/* Decides whether a module loads on a GPU and driver, and if not, why. Pure functions. */
#pragma once

#include "image/module.h"

/* The causes in order of precedence: where several apply, the first is reported. The names are part of the JSON
 * formats. */
#define CAUSES(X)                                       \
    X(CAUSE_BAD_IMAGE, "bad-image")                     \
    X(CAUSE_KERNEL_NOT_IN_IMAGE, "kernel-not-in-image") \
    X(CAUSE_STUB_KERNEL, "stub-kernel")                 \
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
    X(CAUSE_COMPILER_TOO_OLD, "compiler-too-old")       \
    X(CAUSE_COMPILER_TOO_NEW, "compiler-too-new")       \
    X(CAUSE_UNKNOWN, "unknown")

enum cause {
    CAUSE_NONE = 0,
#define CAUSE_ENUMERATOR(enumerator, name) enumerator,
    CAUSES(CAUSE_ENUMERATOR)
};

/* Sets of causes, with one bit for each. */
#define CAUSE_BIT(name) (1U << CAUSE_##name)
enum {
    /* The module loads, but its image lacks one kernel's code. */
    ONE_KERNEL_CAUSES = CAUSE_BIT(KERNEL_NOT_IN_IMAGE) | CAUSE_BIT(STUB_KERNEL),
    /* An image fits the GPU, but the driver or its environment prevents its use. */
    OBSTACLE_CAUSES = CAUSE_BIT(JIT_FORCED) | CAUSE_BIT(JIT_DISABLED) | CAUSE_BIT(JIT_MISSING) |
                      CAUSE_BIT(PTX_SHADOWED) | CAUSE_BIT(PTX_TOO_NEW) | CAUSE_BIT(DRIVER_TOO_OLD),
    /* No image was built for the GPU. */
    MISSING_CODE_CAUSES = CAUSE_BIT(JETSON) | CAUSE_BIT(ARCH_SPECIFIC) | CAUSE_BIT(GPU_TOO_NEW) |
                          CAUSE_BIT(GPU_TOO_OLD) | CAUSE_BIT(NOT_BUILT),
    /* A run-time compiler refused to make an image. */
    COMPILER_CAUSES = CAUSE_BIT(COMPILER_TOO_OLD) | CAUSE_BIT(COMPILER_TOO_NEW),
};

bool cause_is_in(enum cause cause, unsigned set);

/* NULL for CAUSE_NONE. */
const char *cause_name(enum cause cause);

/* A target is the GPU, the driver and the settings under which a module is loaded. */
struct target {
    unsigned sm;   /* the GPU's capability: 87 for 8.7 */
    unsigned cuda; /* the CUDA version that the driver serves, major * 10 + minor: 129. 0: the newest known */
    bool jit_forced, jit_disabled, jit_missing;
};

enum {
    DRIVER_READS_CONCATENATED = 132, /* as a CUDA version; an older driver skips such entries */
    FIRST_TILE_SM = 80,
    FIRST_TILE_DRIVER = 130, /* Tile IR came with CUDA 13.1, so no driver of an earlier major release knows it */
};

/* Whether one image suits a target, regardless of the other images in its module. */
enum fit {
    FIT_USABLE,
    FIT_FOR_OLDER_GPU,
    FIT_FOR_NEWER_GPU,
    FIT_JETSON,         /* it would fit, but this driver keeps Jetson and desktop machine code apart */
    FIT_SUFFIX,         /* it would fit without its `a` or `f` suffix */
    FIT_ISA_TOO_NEW,    /* PTX that fits the GPU */
    FIT_FORMAT_TOO_NEW, /* it fits the GPU, but the driver cannot read it */
    FIT_JIT_FORCED,     /* machine code that is otherwise usable */
    FIT_JIT_DISABLED,   /* PTX that fits the GPU */
    FIT_JIT_MISSING,    /* PTX that fits the GPU */
    FIT_NEEDS_LINK,
    FIT_TILE_UNCERTAIN, /* Tile IR of which NVIDIA does not say whether this driver compiles it for this GPU */
    FIT_UNREADABLE,
};

enum fit image_fit(const struct image *image, const struct target *target);

/* The oldest driver that reads this image, as the CUDA version that it serves; 0 if the headers set no limit. */
unsigned image_oldest_driver(const struct image *image);

/* What cuModuleLoadData returns. */
enum load_error {
    LOAD_SUCCEEDS = 0,
    LOAD_INVALID_IMAGE = 200, /* also used where an old driver crashes on a newer format */
    LOAD_NO_BINARY = 209,
    LOAD_INVALID_PTX = 218,
    LOAD_JIT_NOT_FOUND = 221,
    LOAD_PTX_TOO_NEW = 222,
    LOAD_JIT_DISABLED = 223,
    LOAD_LOADER_TOO_OLD = 227, /* only a driver reports this; the headers of a module do not predict it */
};

struct verdict {
    enum cause cause;            /* CAUSE_NONE: it loads. CAUSE_UNKNOWN: we cannot tell */
    int error;                   /* an enum load_error; 0 for ONE_KERNEL_CAUSES, where the module itself loads */
    const struct image *image;   /* the one that loads, or that the cause is about; may be NULL */
    const struct module *module; /* the module judged, or the one of its parts that decided */
};

/* A module that loads gives one of ONE_KERNEL_CAUSES if the chosen image's `has_kernel` or `body` says so. */
struct verdict judge_module(const struct module *module, const struct target *target);

/* A few words on what the driver does with one of the judged module's images: "chosen", "for an older GPU". */
const char *image_rejection_reason(const struct image *image, const struct target *target,
                                   const struct verdict *verdict);

/* GPU architectures and product names. Pure functions. An `sm` is a capability without its dot: 86 for 8.6. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef char gpu_product[32]; /* a unit test checks that every name fits */

struct gpu_arch {
    unsigned sm;
    const char *name;    /* "Ampere" */
    const char *example; /* a well-known product, "RTX 3090"; may be NULL */
    bool jetson;         /* NVIDIA promises no binary compatibility between a Jetson and other GPUs */
    /* The toolkits that can target it, major * 10 + minor; last_toolkit is 0 while current ones do. */
    unsigned first_toolkit, last_toolkit;
    unsigned last_driver;        /* the last branch that serves it, or 0 */
    const gpu_product *products; /* the last is "" */
};

/* Every known architecture. */
const struct gpu_arch *gpu_archs(size_t *count);

/* NULL for a capability that is not in the table; the verdict's rules still cover it. */
const struct gpu_arch *gpu_arch_of(unsigned sm);

bool sm_is_jetson(unsigned sm);

/* Whether the GPU is sold only with an Arm processor: a Jetson, or the GB10. */
bool sm_needs_arm(unsigned sm);

/* Whether NVIDIA supports its forward-compatibility package on the GPU: a data-centre GPU, or a Jetson from Xavier on.
 * `name` is the driver's, or NULL. */
bool takes_forward_compatibility(unsigned sm, const char *name);

/* CUDA 13 renamed Thor from 101 to 110. Gives the newer name. */
unsigned sm_canonical(unsigned sm);

/* The number that a driver for this CUDA version reports for the GPU. */
unsigned sm_under_cuda(unsigned sm, unsigned cuda);

/* The CUDA version of the first driver that can serve the GPU; 0 for a GPU that is not in the table. */
unsigned sm_first_cuda(unsigned sm);

/* The CUDA version of the last driver that can serve the GPU; 0 while current drivers do. For a Jetson this is only an
 * upper bound: its driver comes with JetPack, which drops a board before the toolkit does. */
unsigned sm_last_cuda(unsigned sm);

/* Whether the toolkit is older than the first desktop or server GPU of this one's generation. */
bool toolkit_predates_generation(unsigned toolkit, unsigned sm);

/* The oldest architecture that this toolkit has not dropped. */
unsigned oldest_sm_for(unsigned toolkit);

/* The last toolkit of this CUDA version's major release; 0 while that major release still gets new ones. */
unsigned last_toolkit_of_major(unsigned cuda);

/* The architecture that this toolkit's nvcc builds for when it is given none. */
unsigned nvcc_default_sm(unsigned toolkit);

/* "a", "f" or "": the suffix to build with, for projects that use the features of single GPUs. */
const char *sm_best_suffix(unsigned sm);

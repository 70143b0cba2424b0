/* Driver branches, the CUDA versions that they serve, and the PTX that they read. Pure functions.
 * A CUDA version is major * 10 + minor (129); a PTX ISA version is major * 100 + minor (808). */
#pragma once

#include <stdbool.h>

struct driver_release {
    unsigned branch; /* 575 */
    unsigned cuda;
    unsigned ptx_isa; /* the newest PTX ISA version that it reads */
};

/* The first driver with each behaviour, as the CUDA version that it serves. */
enum {
    DRIVER_READS_ZSTD = 124,
    DRIVER_READS_ABI_8 = 128,
    DRIVER_HAS_LOG = 129,
    DRIVER_SEES_PTX_SUFFIX = 130, /* inferred: it was measured as absent in 12.9 and present in 13.1 */
    DRIVER_MEASURED_TO_SEE_PTX_SUFFIX = 131,
    DRIVER_MIXES_JETSON_CODE = 132, /* a Jetson runs desktop machine code of its family */
};

/* Converts what cuDriverGetVersion gives, such as 12090. */
static inline unsigned cuda_of_driver_api(int version)
{
    return (unsigned)(version / 1000 * 10 + version % 1000 / 10);
}

const struct driver_release *driver_newest(void);

/* The first release that serves this CUDA version; NULL if it is newer than the table. */
const struct driver_release *driver_for_cuda(unsigned cuda);

/* The release that a branch belongs to. A branch newer than the table gets the newest, and one older gets NULL. */
const struct driver_release *driver_for_branch(unsigned branch);

/* A move to a newer CUDA version within one branch. */
struct driver_update {
    unsigned first_minor; /* 4, for 540.4 */
    struct driver_release release;
};

/* NULL if the whole branch serves one CUDA version, as nearly all do. */
const struct driver_update *driver_update_in(unsigned branch);

/* The major version of JetPack that has this major version of Jetson Linux; 0 if it is not known. */
unsigned jetpack_for_l4t(unsigned l4t);

/* The CUDA version that introduced a PTX ISA version, estimated for one newer than the table. 0 for one older. */
unsigned cuda_of_ptx_isa(unsigned ptx_isa);

/* Reads "575", "575.57.08" or "12.9". A CUDA version newer than the table gives branch 0 and ptx_isa 0. */
bool driver_parse(const char *text, struct driver_release *release);

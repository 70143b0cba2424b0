/* The rest of NVML. Each function exists, because a program that is linked to one would not start without it. */
#include "simgpu/nvml/nvml.h"

static enum nvml_status not_supported(void)
{
    return nvml_is_started() ? NVML_NOT_SUPPORTED : NVML_UNINITIALIZED;
}

#define X(name) NVML_ALIAS(nvml##name, not_supported);
#include "simgpu/nvml/unsupported.def"

/* A library that only launches a kernel through the driver, as each of Triton's launchers does. */
#include <cuda.h>

int launch_function(CUfunction function)
{
    void *out = NULL, *arguments[] = {&out};
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL);
}

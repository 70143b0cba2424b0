// A library with one kernel, for hosts that open it.
__global__ void from_library(int *out)
{
    if (out)
        *out = 1;
}

extern "C" int launch()
{
    from_library<<<1, 1>>>(nullptr);
    return cudaGetLastError();
}

extern "C" const char *text(int error)
{
    return cudaGetErrorString(static_cast<cudaError_t>(error));
}

// Built for sm_75 alone, so that every other GPU must refuse it.
__global__ void only_75()
{
}

cudaError_t launch_only_75()
{
    only_75<<<1, 1>>>();
    return cudaGetLastError();
}

// A library that reports CUDA's failures with a status of its own.
#include <cuda_runtime.h>

__global__ void hidden()
{
}

extern "C" int query(void)
{
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, hidden);
    return cudaGetLastError() == cudaSuccess ? 0 : 5003;
}

// It logs the error, as NCCL does.
extern "C" int query_and_log(void)
{
    cudaFuncAttributes attributes;
    return *cudaGetErrorString(cudaFuncGetAttributes(&attributes, hidden));
}

extern "C" int query_and_name(void)
{
    cudaFuncAttributes attributes;
    return *cudaGetErrorName(cudaFuncGetAttributes(&attributes, hidden));
}

// It refuses the GPU before there is a context, as cuBLAS does.
extern "C" int refuse(void)
{
    int major;
    return cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0) == cudaSuccess ? 8 : 1;
}

extern "C" int allocate(void)
{
    void *memory;
    return cudaMalloc(&memory, 4);
}

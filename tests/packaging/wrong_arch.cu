// Launches one kernel. The tests build it for a GPU other than the one that it runs on.
#include <stdio.h>

__global__ void scale(float *values)
{
    values[threadIdx.x] *= 2;
}

int main()
{
    scale<<<1, 1>>>(nullptr);
    cudaError_t error = cudaGetLastError();
    printf("%d %s\n", error, cudaGetErrorString(error));
    return error != cudaSuccess;
}

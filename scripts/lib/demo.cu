// The program that scripts/demo builds for the wrong GPU. With --gpu it only prints the GPU's capability.
#include <cstdio>
#include <cstring>

__global__ void scale(float *values, float factor)
{
    values[threadIdx.x] *= factor;
}

static bool succeeded(cudaError_t error)
{
    if (error != cudaSuccess)
        fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
    return error == cudaSuccess;
}

int main(int argc, char **argv)
{
    cudaDeviceProp gpu;
    if (!succeeded(cudaGetDeviceProperties(&gpu, 0)))
        return 2;
    if (argc > 1 && strcmp(argv[1], "--gpu") == 0) {
        printf("%d.%d %s\n", gpu.major, gpu.minor, gpu.name);
        return 0;
    }
    float *values;
    if (!succeeded(cudaMalloc(&values, 32 * sizeof *values)))
        return 2;
    scale<<<1, 32>>>(values, 2.0f);
    return succeeded(cudaGetLastError()) ? 0 : 1;
}

// A tile kernel, for nvcc --enable-tile.
#include <cuda_tile.h>

__tile_global__ void tiled(float *value)
{
    *value = 1;
}

int main()
{
    tiled<<<1, 1>>>(nullptr);
    return cudaGetLastError();
}

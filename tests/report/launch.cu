// Launches one kernel. With "--together" it first prints "ready" and waits for the end of its input.
#include <cstdio>
#include <cstring>

__global__ void scale(float *values)
{
    values[0] *= 2;
}

int main(int argc, char **argv)
{
    cudaFree(nullptr);
    if (argc > 1 && strcmp(argv[1], "--together") == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    scale<<<1, 1>>>(nullptr);
    printf("%d\n", cudaGetLastError());
    return 0;
}

// Launches KERNELS kernels in turn, all of which fail, and prints the least CPU time of a launch in any of several
// rounds, in microseconds.
// usage: failing_launches KERNELS
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>

constexpr int MOST_KERNELS = 2048, LAUNCHES = 8 * MOST_KERNELS, ROUNDS = 10;

template <int number> __global__ void kernel()
{
}

template <int... numbers> static const void *kernel_number(int number, std::integer_sequence<int, numbers...>)
{
    static const void *const kernels[] = {reinterpret_cast<const void *>(kernel<numbers>)...};
    return kernels[number];
}

int main(int, char **argv)
{
    int kernels = std::min(atoi(argv[1]), MOST_KERNELS);
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        clock_t start = clock();
        for (int i = 0; i < LAUNCHES; i++) {
            const void *chosen = kernel_number(i % kernels, std::make_integer_sequence<int, MOST_KERNELS>());
            if (cudaLaunchKernel(chosen, 1, 1, nullptr, 0, nullptr) != cudaErrorNoKernelImageForDevice)
                return 1;
        }
        least = std::min(least, (clock() - start) * 1e6 / CLOCKS_PER_SEC / LAUNCHES);
    }
    printf("%f\n", least);
}

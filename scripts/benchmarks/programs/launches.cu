// Launches a kernel COUNT times. Given a library built from kernel_library.cu, every second launch uses that library.
#include <cstdlib>
#include <dlfcn.h>

__global__ void empty()
{
}

int main(int argc, char **argv)
{
    auto other = argc > 2 ? reinterpret_cast<int (*)()>(dlsym(dlopen(argv[2], RTLD_NOW), "launch")) : nullptr;
    for (long i = 0, count = strtol(argv[1], nullptr, 10); i < count; i++) {
        if (other && i % 2)
            other();
        else
            empty<<<1, 1>>>();
    }
    return cudaGetLastError();
}

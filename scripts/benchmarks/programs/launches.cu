// Launches a kernel COUNT times. Given libraries built from kernel_library.cu, they take turns to launch instead.
// usage: launches COUNT [LIBRARY]...
#include <cstdlib>
#include <dlfcn.h>
#include <vector>

__global__ void empty()
{
}

int main(int argc, char **argv)
{
    std::vector<int (*)()> libraries;
    for (int i = 2; i < argc; i++) {
        libraries.push_back(reinterpret_cast<int (*)()>(dlsym(dlopen(argv[i], RTLD_NOW), "launch")));
        if (libraries.back()())
            return 1;
    }
    for (long i = 0, count = strtol(argv[1], nullptr, 10); i < count; i++) {
        if (libraries.empty())
            empty<<<1, 1>>>();
        else
            libraries[i % libraries.size()]();
    }
    return cudaGetLastError();
}

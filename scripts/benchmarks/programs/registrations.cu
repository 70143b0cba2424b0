// Registers COUNT kernels with the runtime as nvcc's start-up code does, in modules of PyTorch's average size.
#include <cstdlib>

extern "C" void **__cudaRegisterFatBinary(void *wrapper);
extern "C" void __cudaRegisterFunction(void **module, const char *host, char *device, const char *name, int limit,
                                       uint3 *thread, uint3 *block, dim3 *block_size, dim3 *grid_size, int *warp);

static char stubs[1 << 20], name[] = "kernel";
static struct {
    int magic = 0x466243b1, version = 1;
    const void *fatbin = stubs, *parts = nullptr;
} wrapper;

int main(int, char **argv)
{
    void **module = nullptr;
    for (long i = 0, count = strtol(argv[1], nullptr, 10); i < count; i++) {
        if (i % 64 == 0)
            module = __cudaRegisterFatBinary(&wrapper);
        __cudaRegisterFunction(module, stubs + i, name, name, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
    }
    _Exit(0);
}

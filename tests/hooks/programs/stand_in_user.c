/* Uses stand_in_runtime.c as nvcc's code uses a runtime. */
#include <stddef.h>

void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFunction(void **module, const void *host, const char *device, const char *name);
int cudaLaunchKernel(const void *kernel);
const char *cudaGetErrorString(int error);

/* As a template's stub is, the shared one is weak and exported, so every library may end up with the first one's. */
#ifdef SHARED_STUB
__attribute__((weak)) void stub(void)
{
}
#else
static void stub(void)
{
}
#endif

static volatile int calls;

__attribute__((constructor)) static void register_kernel(void)
{
    __cudaRegisterFunction(__cudaRegisterFatBinary(NULL), (const void *)stub, "stub", "stub");
    calls++; /* the real function has too many arguments for a tail call */
}

int launch(void)
{
    int error = cudaLaunchKernel((const void *)stub);
#ifndef TAIL_CALL
    calls++;
#endif
    return error;
}

const char *text(int error)
{
    const char *found = cudaGetErrorString(error);
    calls++;
    return found;
}

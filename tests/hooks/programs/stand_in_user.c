/* Uses stand_in_runtime.c as nvcc's code uses a runtime. */
#include <stddef.h>

void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFunction(void **module, const void *host, const char *device, const char *name);
int cudaLaunchKernel(const void *kernel);
const char *cudaGetErrorString(int error);

/* The shared stub is weak and exported like a template's stub, so every library may bind to the first copy. */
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
    calls++; /* prevents a tail call, which the real function's many arguments also prevent */
}

int launch(void)
{
    int error = cudaLaunchKernel((const void *)stub);
#ifndef TAIL_CALL
    calls++;
#endif
    return error;
}

#ifdef LATE_DESTRUCTOR
/* A destructor with a priority runs after the library's call to __cxa_finalize. */
__attribute__((destructor(101))) static void launch_at_end(void)
{
    calls += cudaLaunchKernel((const void *)stub);
}
#endif

const char *text(int error)
{
    const char *found = cudaGetErrorString(error);
    calls++;
    return found;
}

/* Imitates a renamed copy of a runtime, because NVIDIA's runtime cannot be renamed without patching it. A launch
 * returns NUMBER, so that the caller can tell which copy it reached, or NUMBER - 1000 if the kernel was not registered
 * with this copy. */
#include <stddef.h>

#ifndef NUMBER
#define NUMBER 7000
#endif

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

static const void *registered;

void **__cudaRegisterFatBinary(void *wrapper)
{
    static void *handle;
    handle = wrapper;
    return &handle;
}

void __cudaRegisterFunction(void **module, const void *host)
{
    (void)module;
    registered = host;
}

int cudaLaunchKernel(const void *kernel)
{
    return kernel == registered ? NUMBER : NUMBER - 1000;
}

const char *cudaGetErrorString(int error)
{
    (void)error;
    return "runtime " TEXT(NUMBER);
}

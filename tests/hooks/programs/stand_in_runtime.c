/* Stands in for a renamed copy of a runtime, which cannot be made of NVIDIA's without patching it. Answers with its
 * NUMBER, so that a caller can tell which copy it reached, and less 1000 if it has not registered the kernel here. */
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

/* Two libraries: a libcuda that only forwards calls, and with -DREAL the library that receives them. */
#include <dlfcn.h>
#include <stdio.h>

#ifndef REAL_DRIVER
#define REAL_DRIVER ""
#endif

int cuModuleLoadData(void *module, const void *image)
{
#ifdef REAL
    (void)module;
    (void)image;
    return 801;
#else
    Dl_info info;
    int (*real)(void *, const void *) = dlsym(dlopen(REAL_DRIVER, RTLD_NOW), "cuModuleLoadData");
    dladdr(real, &info);
    printf("found in %s\n", info.dli_fname);
    return real(module, image);
#endif
}

/* A library that embeds image.bin and passes it straight to the driver, for code that the runtimes would not load. */
#include <dlfcn.h>

extern const char image[] __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata\n.balign 16\nimage: .incbin \"image.bin\"\n.byte 0\n.popsection");

#define CALL(name, type, ...) ((int(*) type)dlsym(driver, name))(__VA_ARGS__)

int run(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context, *module;
    if (!driver || CALL("cuInit", (unsigned), 0) || CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0) ||
        CALL("cuCtxSetCurrent", (void *), context))
        return -1;
    return CALL("cuModuleLoadData", (void **, const void *), &module, image);
}

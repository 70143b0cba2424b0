/* For each image file, prints a line with the rules' result and then the driver's: the error, and the chosen image.
 * Every image holds one kernel that is named after the image, so a kernel lookup shows which image the driver chose. */
#include "base/files.h"
#include "host/cuda_driver.h"
#include "verdict/verdict.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    int (*cuInit)(unsigned flags);
    int (*cuDriverGetVersion)(int *version);
    int (*cuDeviceGetAttribute)(int *value, int attribute, int device);
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuCtxSetCurrent)(void *context);
    int (*cuModuleLoadData)(void **module, const void *image);
    int (*cuModuleGetFunction)(void **function, void *module, const char *name);
} driver;

#define FIND(name) (driver.name = dlsym(library, #name))

static struct target start_driver(void)
{
    enum {
        CAPABILITY_MAJOR = 75,
        CAPABILITY_MINOR = 76
    };
    void *library = dlopen("libcuda.so.1", RTLD_NOW), *context;
    if (!library || !FIND(cuInit) || !FIND(cuDriverGetVersion) || !FIND(cuDeviceGetAttribute) ||
        !FIND(cuDevicePrimaryCtxRetain) || !FIND(cuCtxSetCurrent) || !FIND(cuModuleLoadData) ||
        !FIND(cuModuleGetFunction))
        exit(2);
    int version, major, minor;
    if (driver.cuInit(0) || driver.cuDevicePrimaryCtxRetain(&context, 0) || driver.cuCtxSetCurrent(context) ||
        driver.cuDriverGetVersion(&version) || driver.cuDeviceGetAttribute(&major, CAPABILITY_MAJOR, 0) ||
        driver.cuDeviceGetAttribute(&minor, CAPABILITY_MINOR, 0))
        exit(3);
    struct target target = {.sm = major * 10 + minor, .cuda = version / 1000 * 10 + version % 1000 / 10};
    target_read_environment(&target);
    return target;
}

static void compare(struct arena *arena, const char *path, const struct target *target)
{
    size_t size;
    const char *bytes = read_small_file(arena, path, SIZE_MAX, &size);
    struct source source = source_of_bytes(bytes, size);
    struct module module;
    if (!bytes || !module_read(arena, &source, 0, &module))
        exit(2);
    for (size_t i = 0; i < module.image_count; i++)
        if (module.images[i].kind == IMAGE_CUBIN)
            module_inspect(arena, &source, &module.images[i], NULL);
    struct verdict verdict = judge_module(&module, target);
    char name[IMAGE_NAME_SIZE];
    printf("%s %d %s ", verdict.cause ? cause_name(verdict.cause) : "loads", verdict.error,
           verdict.cause ? "-" : image_name(verdict.image, name));
    fflush(stdout);

    void *loaded, *kernel;
    int error = driver.cuModuleLoadData(&loaded, bytes);
    const char *chosen = "-";
    for (size_t i = 0; !error && i < module.image_count && *chosen == '-'; i++)
        if (driver.cuModuleGetFunction(&kernel, loaded, image_name(&module.images[i], name)) == 0)
            chosen = name;
    printf("%d %s\n", error, chosen);
}

int main(int argc, char **argv)
{
    struct target target = start_driver();
    for (int i = 1; i < argc; i++) {
        struct arena arena = {0};
        compare(&arena, argv[i], &target);
        arena_free(&arena);
    }
    return 0;
}

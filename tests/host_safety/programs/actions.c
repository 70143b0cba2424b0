/* The library that actions.h opens. Each action returns CUDA's result, and may run on any thread. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static CUcontext context;
static CUmodule module;
static CUfunction function;
static char good_image[1 << 16], bad_image[1 << 16];
static void *driver;
static int (*launch_good)(void), (*launch_bad)(void), (*launch_function)(CUfunction);
static const char *(*text_of)(int);

static int read_image(const char *variable, char *image)
{
    FILE *file = fopen(getenv(variable), "rb");
    return !file || !fread(image, 1, sizeof good_image, file) || fclose(file);
}

static void *find(const char *variable, const char *name)
{
    return dlsym(dlopen(getenv(variable), RTLD_LAZY), name);
}

/* The driver opens its compiler at the first failed load, and would take the loader's locks itself to do so. */
static int open_compiler(void)
{
    CUmodule empty;
    return cuModuleLoadData(&empty, ".version 7.0\n.target sm_75\n.address_size 64\n");
}

int start(void)
{
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    launch_good = find("GOOD_LIBRARY", "launch");
    launch_bad = find("BAD_LIBRARY", "launch");
    text_of = find("BAD_LIBRARY", "text");
    launch_function = find("LAUNCHER", "launch_function");
    return read_image("GOOD_IMAGE", good_image) || read_image("BAD_IMAGE", bad_image) || cuInit(0) ||
           cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuModuleLoadData(&module, good_image) ||
           cuModuleGetFunction(&function, module, "plain") || launch_good() || open_compiler();
}

static int load(const char *image)
{
    CUmodule loaded;
    cuCtxSetCurrent(context);
    CUresult result = cuModuleLoadData(&loaded, image);
    return result ? result : cuModuleUnload(loaded);
}

int good_load(void)
{
    return load(good_image);
}

int bad_load(void)
{
    return load(bad_image);
}

int good_launch(void)
{
    return launch_good();
}

int bad_launch(void)
{
    int result = launch_bad();
    return *text_of(result) ? result : -1;
}

/* LAUNCHER has called nothing before, so no import of it has been bound. */
int first_launch(void)
{
    cuCtxSetCurrent(context);
    return launch_function(function);
}

int optional_lookup(void)
{
    CUfunction absent;
    cuCtxSetCurrent(context);
    return cuModuleGetFunction(&absent, module, "optional");
}

int fresh_lookup(void)
{
    CUmodule fresh;
    CUfunction absent;
    cuCtxSetCurrent(context);
    return cuModuleLoadData(&fresh, good_image) || !cuModuleGetFunction(&absent, fresh, "optional") ||
           cuModuleUnload(fresh);
}

int bad_launch_after_unload(void)
{
    return good_load() ? -1 : bad_launch();
}

/* The call comes from code in no object, as from a just-in-time compiler's. */
int generated_call(void)
{
    static const char call_second_argument[] = "\x50\xff\xd6\x59\xc3";
    static CUresult (*code)(CUmodule, CUresult(*)(CUmodule));
    if (!code)
        code = memcpy(mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                      call_second_argument, sizeof call_second_argument);
    CUmodule loaded;
    cuCtxSetCurrent(context);
    return cuModuleLoadData(&loaded, good_image) || code(loaded, cuModuleUnload);
}

int find_pointer(void)
{
    return !dlsym(driver, "cuModuleLoad");
}

/* These two take the shim's lock and do little else. The second avoids the driver, which a child cannot use. */

int unload_nothing(void)
{
    return cuModuleUnload(NULL) == CUDA_SUCCESS;
}

int close_nothing(void)
{
    return dlclose(dlopen(NULL, RTLD_NOW));
}

/* Opens a library that is not yet loaded, launches from it, and closes it with `close_library`. */
int launch_from(const char *path, int (*close_library)(void *))
{
    void *library = dlopen(path, RTLD_LAZY);
    int (*from_runtime)(void) = dlsym(library, "launch"),
        (*from_driver)(CUfunction) = dlsym(library, "launch_function");
    cuCtxSetCurrent(context);
    int result = from_runtime ? from_runtime() : from_driver(function);
    return close_library(library) ? -1 : result;
}

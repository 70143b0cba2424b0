/* Loads an image through the driver API, looks a kernel up and launches it. Prints every result.
 * usage: driver_routes link|dlsym|proc|proc-v1 LOADER IMAGE [KERNEL [GPU]...]      ("link" needs -DLINKED) */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* scripts/hardware-check also builds this file with CUDA 11, which has no cuLibrary functions. */
#define HAS_LIBRARIES (CUDA_VERSION >= 12000)
#define API_VERSION (HAS_LIBRARIES ? 12000 : CUDA_VERSION)

static const char *how;

__attribute__((unused)) static void *find(const char *name, const char *exported_name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL), *found = NULL;
    if (strcmp(how, "dlsym") == 0)
        return dlsym(driver, exported_name);
    if (strcmp(how, "proc-v1") == 0) {
        CUresult (*get)(const char *, void **, int, cuuint64_t) = dlsym(driver, "cuGetProcAddress");
        get("cuGetProcAddress", (void **)&get, 11030, 0);
        get(name, &found, API_VERSION, 0);
        return found;
    }
#if HAS_LIBRARIES
    __typeof__(cuGetProcAddress) *get = dlsym(driver, "cuGetProcAddress_v2");
    get("cuGetProcAddress", (void **)&get, 12000, 0, NULL);
    get(name, &found, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL);
#endif
    return found;
}

static CUresult last_error;

static int shown(const char *name, CUresult result)
{
    printf("%s %d\n", name, result);
    if (result != CUDA_SUCCESS)
        last_error = result;
    return result == CUDA_SUCCESS;
}

#define TEXT(name) #name
#ifdef LINKED
#define CALL(name, ...) shown(#name, name(__VA_ARGS__))
#else
#define CALL(name, ...) shown(#name, ((__typeof__(name) *)find(#name, TEXT(name)))(__VA_ARGS__))
#endif

static char *read_file(const char *path, size_t *size)
{
    enum {
        MOST = 1 << 20
    };
    FILE *file = fopen(path, "rb");
    char *bytes = calloc(MOST, 1);
    *size = file && bytes ? fread(bytes, 1, MOST - 1, file) : 0;
    if (file)
        fclose(file);
    return bytes;
}

static CUmodule module;
#if HAS_LIBRARIES
static CUlibrary library;
#endif

static int link_in(const char *path, char *image, size_t size)
{
    CUlinkState state;
    void *linked;
    if (!CALL(cuLinkCreate, 0, NULL, NULL, &state))
        return 0;
    CUjitInputType type = image[0] == 0x7f ? CU_JIT_INPUT_CUBIN : CU_JIT_INPUT_FATBINARY;
    int added = path ? CALL(cuLinkAddFile, state, type, path, 0, NULL, NULL)
                     : CALL(cuLinkAddData, state, type, image, size, "image", 0, NULL, NULL);
    return added && CALL(cuLinkComplete, state, &linked, &size) && CALL(cuModuleLoadData, &module, linked);
}

static int load(const char *loader, const char *path, char *image, size_t size)
{
    if (strcmp(loader, "cuModuleLoad") == 0)
        return CALL(cuModuleLoad, &module, path);
    if (strcmp(loader, "cuModuleLoadData") == 0)
        return CALL(cuModuleLoadData, &module, image);
    if (strcmp(loader, "cuModuleLoadDataEx") == 0)
        return CALL(cuModuleLoadDataEx, &module, image, 0, NULL, NULL);
    if (strcmp(loader, "cuModuleLoadFatBinary") == 0)
        return CALL(cuModuleLoadFatBinary, &module, image);
#if HAS_LIBRARIES
    if (strcmp(loader, "cuLibraryLoadData") == 0)
        return CALL(cuLibraryLoadData, &library, image, NULL, NULL, 0, NULL, NULL, 0);
    if (strcmp(loader, "cuLibraryLoadFromFile") == 0)
        return CALL(cuLibraryLoadFromFile, &library, path, NULL, NULL, 0, NULL, NULL, 0);
#endif
    return link_in(strcmp(loader, "cuLinkAddFile") == 0 ? path : NULL, image, size);
}

static int look_up(CUfunction *function, const char *name)
{
#if HAS_LIBRARIES
    if (library)
        return CALL(cuLibraryGetKernel, (CUkernel *)function, library, name);
#endif
    return CALL(cuModuleGetFunction, function, module, name);
}

static void launch(CUfunction function, CUstream stream)
{
    void *argument = NULL, *arguments[] = {&argument};
    CALL(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

static void enter(int gpu)
{
    CUcontext context;
    if (!CALL(cuDevicePrimaryCtxRetain, &context, gpu) || !CALL(cuCtxSetCurrent, context))
        exit(2);
}

/* The launch goes to the other GPU's stream while GPU 0 is current. */
static void launch_elsewhere(CUfunction function, int gpu)
{
    CUstream stream;
    CUdevice current;
    enter(gpu);
    CALL(cuStreamCreate, &stream, 0);
    enter(0);
    launch(function, stream);
    CALL(cuCtxGetDevice, &current);
    printf("current GPU %d\n", current);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    how = argv[1];
    CALL(cuInit, 0);
    if (!getenv("NO_CONTEXT"))
        enter(0);

    size_t size;
    char *image = read_file(argv[3], &size);
    int loaded = load(argv[2], argv[3], image, size);
    explicit_bzero(image, size);
    free(image);

    CUfunction function;
    char *name = strdup(argc > 4 ? argv[4] : "plain");
    int found = loaded && look_up(&function, name);
    explicit_bzero(name, strlen(name));
    free(name);
    if (found)
        launch(function, NULL);
    for (int i = 5; found && i < argc; i++)
        launch_elsewhere(function, (int)strtol(argv[i], NULL, 10));

    const char *text;
    if (getenv("PRINT_TEXT") && CALL(cuGetErrorString, last_error, &text))
        printf("text: %s\n", text);
    return last_error != CUDA_SUCCESS;
}

/* NVML's start-up, its error texts, and the driver's versions. */
#include "base/util.h"
#include "simgpu/nvml/nvml.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_int users;
static _Atomic(__typeof__(&simgpu_describe_board)) describe_board;

bool nvml_is_started(void)
{
    return users > 0;
}

bool nvml_read_board(unsigned index, struct board *board)
{
    return atomic_load(&describe_board)(index, board);
}

enum nvml_status nvml_reply_text(char *out, unsigned size, const char *format, ...)
{
    if (!out)
        return NVML_INVALID_ARGUMENT;
    va_list args;
    va_start(args, format);
    int length = vsnprintf(out, size, format, args);
    va_end(args);
    return (unsigned)length < size ? NVML_SUCCESS : NVML_INSUFFICIENT_SIZE;
}

NVML_API nvmlInit(void)
{
    void *function = dlsym(RTLD_DEFAULT, "simgpu_describe_board");
    if (!function)
        return NVML_DRIVER_NOT_LOADED;
    atomic_store(&describe_board, (__typeof__(&simgpu_describe_board))function);
    users++;
    return NVML_SUCCESS;
}
NVML_ALIAS(nvmlInit_v2, nvmlInit);

NVML_API nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit();
}

NVML_API nvmlShutdown(void)
{
    for (int count = users; count > 0;)
        if (atomic_compare_exchange_weak(&users, &count, count - 1))
            return NVML_SUCCESS;
    return NVML_UNINITIALIZED;
}

const char *nvmlErrorString(enum nvml_status status)
{
    switch (status) {
    case NVML_SUCCESS:
        return "Success";
    case NVML_UNINITIALIZED:
        return "Uninitialized";
    case NVML_INVALID_ARGUMENT:
        return "Invalid Argument";
    case NVML_NOT_SUPPORTED:
        return "Not Supported";
    case NVML_NOT_FOUND:
        return "Not Found";
    case NVML_INSUFFICIENT_SIZE:
        return "Insufficient Size";
    case NVML_DRIVER_NOT_LOADED:
        return "Driver Not Loaded";
    case NVML_LIBRARY_NOT_FOUND:
        return "Library Not Found";
    case NVML_VERSION_MISMATCH:
        return "Argument Version Mismatch";
    }
    return "Unknown Error";
}

/* The versions are those of the libcuda that the program would load. Loading it does not start CUDA, so the program may
 * still fork. */
static void *load_driver(void)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
}

/* Like NVIDIA's, this function works before nvmlInit. */
NVML_API nvmlSystemGetCudaDriverVersion(int *version)
{
    void *driver = load_driver();
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    if (!get_version)
        return NVML_LIBRARY_NOT_FOUND;
    return get_version(version) == 0 ? NVML_SUCCESS : NVML_INVALID_ARGUMENT;
}
NVML_ALIAS(nvmlSystemGetCudaDriverVersion_v2, nvmlSystemGetCudaDriverVersion);

/* The version is read from libcuda's file name, as simgpu reads it. */
NVML_API nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    static const char prefix[] = "libcuda.so.";
    if (!nvml_is_started())
        return NVML_UNINITIALIZED;
    void *driver = load_driver();
    struct link_map *map;
    char *path = driver && dlinfo(driver, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
    if (!path)
        return NVML_LIBRARY_NOT_FOUND;
    const char *name = file_name_of(path);
    bool has_version = starts_with(name, prefix) && strchr(name + strlen(prefix), '.');
    enum nvml_status status =
        has_version ? nvml_reply_text(version, size, "%s", name + strlen(prefix)) : NVML_NOT_SUPPORTED;
    free(path);
    return status;
}

/* NVML's version is CUDA's major version followed by the driver's. */
NVML_API nvmlSystemGetNVMLVersion(char *version, unsigned size)
{
    char driver[NVML_TEXT_SIZE];
    int cuda = 0;
    enum nvml_status status = nvmlSystemGetDriverVersion(driver, sizeof driver);
    if (status == NVML_SUCCESS)
        status = nvmlSystemGetCudaDriverVersion(&cuda);
    return status ? status : nvml_reply_text(version, size, "%d.%s", cuda / 1000, driver);
}

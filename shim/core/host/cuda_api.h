/* The parts of CUDA's two APIs that we use, declared here so that neither building nor running needs a toolkit.
 * tests/hooks/test_api.py compiles this against NVIDIA's headers. Handles are plain pointers here. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Codes that can mean missing device code: X(number, the runtime's name, the driver's name, whether it can mean
 * anything else). */
#define LOAD_ERRORS(X)                                                                            \
    X(1, "cudaErrorInvalidValue", "", true) /* from a graph node under runtime 13.2 */            \
    X(13, "cudaErrorInvalidSymbol", "", true)                                                     \
    X(98, "cudaErrorInvalidDeviceFunction", "", true)                                             \
    X(200, "cudaErrorInvalidKernelImage", "CUDA_ERROR_INVALID_IMAGE", false)                      \
    X(209, "cudaErrorNoKernelImageForDevice", "CUDA_ERROR_NO_BINARY_FOR_GPU", false)              \
    X(218, "cudaErrorInvalidPtx", "CUDA_ERROR_INVALID_PTX", false)                                \
    X(221, "cudaErrorJitCompilerNotFound", "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", false)            \
    X(222, "cudaErrorUnsupportedPtxVersion", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", false)         \
    X(223, "cudaErrorJitCompilationDisabled", "CUDA_ERROR_JIT_COMPILATION_DISABLED", false)       \
    X(227, "cudaErrorInsufficientLoaderVersion", "CUDA_ERROR_INSUFFICIENT_LOADER_VERSION", false) \
    X(300, "cudaErrorInvalidSource", "CUDA_ERROR_INVALID_SOURCE", true) /* from driver 535 */     \
    X(400, "cudaErrorInvalidResourceHandle", "CUDA_ERROR_INVALID_HANDLE", true)                   \
    X(500, "cudaErrorSymbolNotFound", "CUDA_ERROR_NOT_FOUND", true)                               \
    X(999, "cudaErrorUnknown", "CUDA_ERROR_UNKNOWN", true)

/* The compilers that we wrap, as X(enumerator, its name in messages), and the codes with which they refuse an
 * architecture, as X(compiler, number, name). Each code has other meanings too. */
#define COMPILERS(X) X(COMPILER_NVRTC, "NVRTC") X(COMPILER_NVJITLINK, "nvJitLink") X(COMPILER_NVVM, "NVVM")
#define REFUSALS(X)                                                 \
    X(COMPILER_NVRTC, 5, "NVRTC_ERROR_INVALID_OPTION")              \
    X(COMPILER_NVJITLINK, 1, "NVJITLINK_ERROR_UNRECOGNIZED_OPTION") \
    X(COMPILER_NVJITLINK, 3, "NVJITLINK_ERROR_INVALID_INPUT")       \
    X(COMPILER_NVJITLINK, 4, "NVJITLINK_ERROR_PTX_COMPILE")         \
    X(COMPILER_NVJITLINK, 5, "NVJITLINK_ERROR_NVVM_COMPILE")        \
    X(COMPILER_NVJITLINK, 6, "NVJITLINK_ERROR_INTERNAL")            \
    X(COMPILER_NVJITLINK, 9, "NVJITLINK_ERROR_FINALIZE")            \
    X(COMPILER_NVJITLINK, 16, "NVJITLINK_ERROR_UNRECOGNIZED_ARCH")  \
    X(COMPILER_NVJITLINK, 17, "NVJITLINK_ERROR_UNSUPPORTED_ARCH")   \
    X(COMPILER_NVVM, 7, "NVVM_ERROR_INVALID_OPTION")

enum compiler_kind {
#define COMPILER_ENUMERATOR(enumerator, name) enumerator,
    COMPILERS(COMPILER_ENUMERATOR)
};

enum {
    ERROR_INVALID_VALUE = 1,
    ERROR_NOT_INITIALIZED = 3,
    ERROR_INSUFFICIENT_DRIVER = 35,
    ERROR_NO_IMAGE_CUDA_10_0 = 48, /* the runtime renumbered its errors in 10.1 */
    ERROR_NO_DEVICE = 100,
    ERROR_NO_IMAGE = 209,
    ERROR_NO_JIT_COMPILER = 221,
    ERROR_NOT_FOUND = 500,
    ERROR_ASSERT = 710,
    ERROR_ILLEGAL_INSTRUCTION = 715,
    ERROR_LAUNCH_FAILED = 719,
    ERROR_UNKNOWN = 999,

    ATTRIBUTE_CAPABILITY_MAJOR = 75,
    ATTRIBUTE_CAPABILITY_MINOR = 76,
    FUNCTION_ATTRIBUTE_REGISTERS = 4,
    LIBRARY_OPTION_PRESERVED = 1,
    LOADING_MODE_LAZY = 2,
    LOG_LEVEL_ERROR = 0,
    LINK_INPUT_FATBIN = 2, /* 0 is a cubin and 1 is PTX */
    NODE_TYPE_KERNEL = 0,
    LAST_BUILT_IN_STREAM = 2,

    FATBIN_WRAPPER_MAGIC = 0x466243b1,
    FATBIN_WRAPPER_LINKED = 2,
};

struct dimensions {
    unsigned x, y, z;
};

/* A struct dimensions is passed in two registers. With this declaration the compiler leaves it there, which saves ten
 * instructions in each launch. */
struct passed_dimensions {
    uint64_t x_and_y, z;
};

/* What nvcc's start-up code registers with the runtime, and the runtime passes on to the driver. */
struct fatbin_wrapper {
    unsigned magic, version;
    const void *fatbin;
    const void *const *parts; /* if linked: the parts' fatbins, then NULL */
};

/* Of the structures below, only the leading fields are declared. */

struct driver_launch_config {
    struct dimensions grid, block;
    unsigned shared_bytes;
    void *stream;
};

struct kernel_node {
    const void *function;
};

/* The driver's second version, in which a NULL function means that `kernel` is given. */
struct kernel_node_v2 {
    const void *function;
    struct dimensions grid, block;
    unsigned shared_bytes;
    void **arguments, **extra;
    const void *kernel;
};

struct graph_node {
    int type, reserved[3];
    struct kernel_node_v2 kernel; /* the runtime's node has the same layout only for `function` */
};

typedef void log_callback(void *context, int level, char *message, size_t length);

/* The driver functions that we call ourselves: X(name, parameters). */
#define DRIVER_QUERIES(X)                                                          \
    X(cuInit, (unsigned flags))                                                    \
    X(cuDriverGetVersion, (int *version))                                          \
    X(cuDeviceGetCount, (int *count))                                              \
    X(cuDeviceGetName, (char *name, int size, int device))                         \
    X(cuDeviceGetAttribute, (int *value, int attribute, int device))               \
    X(cuCtxGetCurrent, (void **context))                                           \
    X(cuCtxGetDevice, (int *device))                                               \
    X(cuCtxPushCurrent_v2, (void *context))                                        \
    X(cuCtxPopCurrent_v2, (void **context))                                        \
    X(cuStreamGetCtx, (void *stream, void **context))                              \
    X(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *active))      \
    X(cuFuncGetAttribute, (int *value, int attribute, void *function))             \
    X(cuKernelGetAttribute, (int *value, int attribute, void *kernel, int device)) \
    X(cuModuleGetLoadingMode, (int *mode))                                         \
    X(cuLogsRegisterCallback, (log_callback * callback, void *context, void **handle))

/* The libraries that are judged in their own way, by name. */
#include "verdict/library.h"

#include "base/util.h"

/* These ship kernels for single GPUs on purpose, and pick among them at run time.
 * A name stands for itself and for its relatives: libcudnn for libcudnn_ops, libcublas for libcublasLt. */
static const char *const dispatching_families[] = {
    /* NVIDIA's */
    "libcublas",
    "libcudadevrt",
    "libcudnn",
    "libcudss",
    "libcufft",
    "libcufile",
    "libcupti",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libcutensor",
    "libcustatevec",
    "libcudensitymat",
    "libcheckpoint",
    "libnccl",
    "libnpp",
    "libnvblas",
    "libnvcomp",
    "libnvinfer",
    "libnvjpeg",
    "libnvperf",
    "libnvshmem",
    "libnvtiff",
    "libtensorrt_llm",
    "libtransformer_engine",
    /* Frameworks */
    "libtorch_cuda",
    "libtorch_nvshmem",
    "libmagma",
    "libonnxruntime_providers_cuda",
    "libtensorflow_cc",
    "libtensorflow_framework",
    "xla_cuda_plugin",
    "libphi_gpu",
    "libpaddle",
    "fbgemm_gpu_experimental",
};

/* Extension modules whose own names say nothing, by the folder of their package. */
static const char *const dispatching_packages[] = {"vllm/", "sgl_kernel/", "flashinfer/"};

/* Profilers, direct storage, sparse extras and NVSHMEM. Their lists of GPUs differ from that of the framework.
 * libtorch_cpu has device code only where a profiler was linked into it, and libcudadevrt serves only the compiler. */
static const char *const optional_families[] = {
    "libcheckpoint", "libcudss",   "libcufile",        "libcupti",     "libcusparseLt",
    "libnvperf",     "libnvshmem", "libtorch_nvshmem", "libtorch_cpu", "libcudadevrt",
};

/* Matching the start of the name also takes in versions, static archives, and the copies that auditwheel and wheel
 * builders rename: libcublas-1a2b3c4d.so.11, libnvjpeg.4a0b5c81.so.12. */
static bool in_families(const char *path, const char *const *families, size_t count)
{
    for (size_t i = 0; path && i < count; i++)
        if (starts_with(file_name_of(path), families[i]))
            return true;
    return false;
}

static bool in_folder(const char *path, const char *folder)
{
    size_t length = (size_t)(file_name_of(path) - path), wanted = strlen(folder);
    if (length < wanted || memcmp(path + length - wanted, folder, wanted) != 0)
        return false;
    return length == wanted || path[length - wanted - 1] == '/';
}

bool library_dispatches(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(dispatching_packages); i++)
        if (in_folder(path, dispatching_packages[i]))
            return true;
    return in_families(path, dispatching_families, COUNT_OF(dispatching_families));
}

bool library_is_optional(const char *path)
{
    return in_families(path, optional_families, COUNT_OF(optional_families));
}

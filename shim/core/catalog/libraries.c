#include "catalog/libraries.h"

#include "base/util.h"

/* clang-format off */
#define PROJECT(title, package_patterns, ...) \
    .project = &(const struct project){.name = (title), .packages = (package_patterns), .published = true, __VA_ARGS__}

/* Where several rows match, the first project and the first loaded compiler are used. */
static const struct known_library libraries[] = {
    /* NVIDIA's compilers and runtime */
    {"libnvrtc", .component = "nvrtc", .wheel = "nvidia_cuda_nvrtc", .compiler = "NVRTC"},
    {"libnvJitLink", .component = "nvjitlink", .wheel = "nvidia_nvjitlink", .compiler = "nvJitLink"},
    {PTX_COMPILER_NAME, .component = "ptxjitcompiler", .in_driver = true},
    {"libcudart", .component = "cudart", .wheel = "nvidia_cuda_runtime"},
    {"libcudadevrt", .multi_arch = true, .optional = true}, /* only the compiler uses it */

    /* NVIDIA's libraries */
    {"libnccl", .multi_arch = true, .component = "nccl", .wheel = "nvidia_nccl",
     PROJECT("NCCL", "nccl nvidia-nccl* libnccl*",
             .setting = {SETTING_OTHER, "make NVCC_GENCODE=", "", "-gencode=arch=compute_#,code=sm_#", " ", true})},
    {"libcudnn", .multi_arch = true, .component = "cudnn", .wheel = "nvidia_cudnn",
     PROJECT("cuDNN", "cudnn libcudnn* nvidia-cudnn*", .closed_source = true,
             .oldest_dropped = 50, .dropped_below = 75, .dropped_in = "9.11", .last_before_drop = "9.10")},
    {"libcublasLt", .multi_arch = true, .component = "cublaslt", .wheel = "nvidia_cublas"},
    {"libcublas", .multi_arch = true, .component = "cublas", .wheel = "nvidia_cublas",
     PROJECT("cuBLAS", "libcublas* nvidia-cublas*", .closed_source = true)},
    {"libcufft", .multi_arch = true, .component = "cufft", .wheel = "nvidia_cufft",
     PROJECT("cuFFT", "libcufft* nvidia-cufft*", .closed_source = true)},
    {"libcurand", .multi_arch = true, .component = "curand", .wheel = "nvidia_curand",
     PROJECT("cuRAND", "libcurand* nvidia-curand*", .closed_source = true)},
    {"libcusolver", .multi_arch = true, .component = "cusolver", .wheel = "nvidia_cusolver",
     PROJECT("cuSOLVER", "libcusolver* nvidia-cusolver*", .closed_source = true)},
    {"libcusparseLt", .multi_arch = true, .optional = true,
     PROJECT("cuSPARSELt", "cusparselt libcusparselt* nvidia-cusparselt*", .closed_source = true)},
    {"libcusparse", .multi_arch = true, .component = "cusparse", .wheel = "nvidia_cusparse",
     PROJECT("cuSPARSE", "libcusparse* nvidia-cusparse*", .closed_source = true)},
    {"libcudss", .multi_arch = true, .optional = true,
     PROJECT("cuDSS", "libcudss* nvidia-cudss*", .closed_source = true)},
    {"libcutensor", .multi_arch = true, PROJECT("cuTENSOR", "cutensor* libcutensor*", .closed_source = true)},
    {"libnpp", .multi_arch = true, PROJECT("NPP", "libnpp* nvidia-npp*", .closed_source = true)},
    {"libnvjpeg", .multi_arch = true, PROJECT("nvJPEG", "libnvjpeg* nvidia-nvjpeg*", .closed_source = true)},
    {"libnvinfer", .multi_arch = true, .component = "tensorrt",
     PROJECT("TensorRT", "tensorrt* libnvinfer*", .closed_source = true)},
    {"libcudensitymat", .multi_arch = true},
    {"libcustatevec", .multi_arch = true},
    {"libnvblas", .multi_arch = true},
    {"libnvcomp", .multi_arch = true},
    {"libnvtiff", .multi_arch = true},
    {"libtensorrt_llm", .multi_arch = true},
    {"libtransformer_engine", .multi_arch = true},

    /* Profilers, direct storage and NVSHMEM, whose lists of GPUs differ from that of the framework */
    {"libcheckpoint", .multi_arch = true, .optional = true},
    {"libcupti", .multi_arch = true, .optional = true},
    {"libnvperf", .multi_arch = true, .optional = true},
    {"libcufile", .multi_arch = true, .optional = true},
    {"libnvshmem", .multi_arch = true, .optional = true},

    /* Frameworks */
    {"libtorch_cuda", .multi_arch = true},
    {"libtorch_cpu", .optional = true}, /* it has device code only where a profiler was linked into it */
    {"libtorch_nvshmem", .multi_arch = true, .optional = true},
    {"libmagma", .multi_arch = true},
    {"libonnxruntime_providers_cuda", .multi_arch = true},
    {"libtensorflow_cc", .multi_arch = true},
    {"libtensorflow_framework", .multi_arch = true},
    {"xla_cuda_plugin", .multi_arch = true},
    {"libphi_gpu", .multi_arch = true},
    {"libpaddle", .multi_arch = true},
    {"fbgemm_gpu_experimental", .multi_arch = true},
};
/* clang-format on */

/* Packages whose extension modules are multi-architecture libraries, but have names such as _C.so. */
static const char *const multi_arch_directories[] = {"vllm/", "sgl_kernel/", "flashinfer/"};

const struct known_library *known_libraries(size_t *count)
{
    *count = COUNT_OF(libraries);
    return libraries;
}

const struct known_library *library_of_component(const char *component)
{
    for (size_t i = 0; component && i < COUNT_OF(libraries); i++)
        if (same_string(libraries[i].component, component))
            return &libraries[i];
    return NULL;
}

static bool in_directory(const char *path, const char *directory)
{
    size_t length = (size_t)(file_name_of(path) - path), wanted = strlen(directory);
    if (length < wanted || memcmp(path + length - wanted, directory, wanted) != 0)
        return false;
    return length == wanted || path[length - wanted - 1] == '/';
}

bool library_is_multi_arch(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(multi_arch_directories); i++)
        if (in_directory(path, multi_arch_directories[i]))
            return true;
    for (size_t i = 0; path && i < COUNT_OF(libraries); i++)
        if (libraries[i].multi_arch && starts_with(file_name_of(path), libraries[i].prefix))
            return true;
    return false;
}

bool library_is_optional(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(libraries); i++)
        if (libraries[i].optional && starts_with(file_name_of(path), libraries[i].prefix))
            return true;
    return false;
}

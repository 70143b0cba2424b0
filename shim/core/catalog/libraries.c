#include "catalog/libraries.h"

#include "base/util.h"

/* clang-format off */
#define PROJECT(title, package_patterns, ...) \
    .project = &(const struct project){.name = (title), .packages = (package_patterns), .published = true, __VA_ARGS__}

/* Where several rows match, the first project and the first loaded compiler are used. */
const struct known_library known_libraries[] = {
    /* NVIDIA's compilers and runtime */
    {"libnvrtc", .component = "nvrtc", .wheel = "nvidia_cuda_nvrtc", .compiler = "NVRTC"},
    {"libnvJitLink", .component = "nvjitlink", .wheel = "nvidia_nvjitlink", .compiler = "nvJitLink"},
    {PTX_COMPILER_NAME, .component = "ptxjitcompiler", .in_driver = true},
    {"libcudart", .component = "cudart", .wheel = "nvidia_cuda_runtime"},

    /* NVIDIA's libraries */
    {"libnccl", .component = "nccl", .wheel = "nvidia_nccl",
     PROJECT("NCCL", "nccl nvidia-nccl* libnccl*",
             .setting = {SETTING_OTHER, "make NVCC_GENCODE=", "", "-gencode=arch=compute_#,code=sm_#", " ", true})},
    {"libcudnn", .component = "cudnn", .wheel = "nvidia_cudnn",
     PROJECT("cuDNN", "cudnn libcudnn* nvidia-cudnn*", .closed_source = true,
             .oldest_dropped = 50, .dropped_below = 75, .dropped_in = "9.11")},
    {"libcublasLt", .component = "cublaslt", .wheel = "nvidia_cublas"},
    {"libcublas", .component = "cublas", .wheel = "nvidia_cublas",
     PROJECT("cuBLAS", "libcublas* nvidia-cublas*", .closed_source = true)},
    {"libcufft", .component = "cufft", .wheel = "nvidia_cufft",
     PROJECT("cuFFT", "libcufft* nvidia-cufft*", .closed_source = true)},
    {"libcurand", .component = "curand", .wheel = "nvidia_curand",
     PROJECT("cuRAND", "libcurand* nvidia-curand*", .closed_source = true)},
    {"libcusolver", .component = "cusolver", .wheel = "nvidia_cusolver",
     PROJECT("cuSOLVER", "libcusolver* nvidia-cusolver*", .closed_source = true)},
    {"libcusparseLt",
     PROJECT("cuSPARSELt", "cusparselt libcusparselt* nvidia-cusparselt*", .closed_source = true)},
    {"libcusparse", .component = "cusparse", .wheel = "nvidia_cusparse",
     PROJECT("cuSPARSE", "libcusparse* nvidia-cusparse*", .closed_source = true)},
    {"libcudss",
     PROJECT("cuDSS", "libcudss* nvidia-cudss*", .closed_source = true)},
    {"libcutensor", PROJECT("cuTENSOR", "cutensor* libcutensor*", .closed_source = true)},
    {"libnpp", PROJECT("NPP", "libnpp* nvidia-npp*", .closed_source = true)},
    {"libnvjpeg", PROJECT("nvJPEG", "libnvjpeg* nvidia-nvjpeg*", .closed_source = true)},
    {"libnvinfer", .component = "tensorrt",
     PROJECT("TensorRT", "tensorrt* libnvinfer*", .closed_source = true)},
    {0},
};
/* clang-format on */

const struct known_library *library_of_component(const char *component)
{
    for (const struct known_library *library = known_libraries; component && library->prefix; library++)
        if (same_string(library->component, component))
            return library;
    return NULL;
}

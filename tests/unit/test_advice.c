#include "support/unit.h"

#include "advice/advice.h"
#include "base/util.h"
#include "support/findings.h"

static struct arena arena;

#define SITE "/env/lib/python3.12/site-packages/"
#define WHEEL(name, release, file)                                                          \
    .path = SITE file, .package = (name), .version = (release), .installer = INSTALLER_PIP, \
    .python = "/env/bin/python3.12"
#define TORCH(release, variant) \
    WHEEL("torch", release, "torch/lib/libtorch_cuda.so"), .torch = release "+cu" #variant, .cuda = (variant)
#define CONDA(name, release, file, cuda_release)                                                     \
    .path = "/env/lib/" file, .package = (name), .version = (release), .installer = INSTALLER_CONDA, \
    .environment = "/env", .cuda = (cuda_release)
#define WITH_TORCH(release, variant) .links_libtorch = true, .torch = release "+cu" #variant, .cuda = (variant)
#define PIXI .manager = MANAGER_PIXI, .manifest = "/ws/pixi.toml"
#define PIXI_WHEEL(name, release, file)                                                          \
    .path = SITE file, .package = (name), .version = (release), .installer = INSTALLER_UV, PIXI, \
    .environment = "/ws/.pixi/envs/gpu"
#define NVRTC_WHEEL(release) WHEEL("nvidia_cuda_nvrtc_cu12", release, "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
#define OLD_GPUS "sm_50,sm_60,sm_70"
#define NEW_GPUS "sm_75,sm_80,sm_86,sm_90,sm_100,sm_120"

struct scenario {
    const char *title, *images;
    unsigned sm, cuda;
    struct library library;
    struct machine machine;
    unsigned second_gpu;
    struct compiler compiler; /* if the code was compiled at run time, or refused */
};

static struct finding explained(const struct scenario *scenario)
{
    struct device devices[] = {{.index = 0, .sm = scenario->sm},
                               {.index = 1, .sm = scenario->second_gpu, .name = "second"}};
    struct report report = {.driver.cuda = scenario->cuda,
                            .machine = scenario->machine,
                            .devices = devices,
                            .device_count = scenario->second_gpu ? 2 : 1};
    struct finding finding = finding_of(&arena, scenario->images, scenario->sm, scenario->cuda);
    if (scenario->library.path)
        finding.library = scenario->library;
    finding.compiler = scenario->compiler;
    if (finding.compiler.name)
        finding.origin = finding.compiler.asked ? ORIGIN_COMPILER : ORIGIN_RUN_TIME;
    if (finding.compiler.asked)
        finding.library = finding.compiler.file;
    finding_explain(&arena, &report, &finding);
    assert_in_range(finding.fix.count, 1, MOST_STEPS);
    return finding;
}

/* clang-format off */
static const struct scenario scenarios[] = {
    {"a wheel that is too old", OLD_GPUS ",sm_90", 120, 132, .library = {TORCH("2.7.1", 126)}},
    {"a wheel with no variant for the GPU", OLD_GPUS ",sm_90", 120, 132, .library = {TORCH("2.5.1", 118)}},
    {"a CUDA 10.2 wheel", OLD_GPUS, 86, 129, .library = {.path = "/env/libtorch_cuda.so", .package = "torch",
     .python = "/env/bin/python3.10", .torch = "1.12.1+cu102", .cuda = 102}},
    {"a wheel for a newer driver", "sm_75@13.0,sm_80@13.0", 80, 124, .library = {TORCH("2.9.0", 130)}},
    {"a release that is newer than the table", NEW_GPUS, 70, 130, .library = {TORCH("2.17.0", 135)}},
    {"a wheel that other packages need", "sm_90", 107, 135, .library = {TORCH("2.14.0", 130), .pinned = true}},
    {"an optional part with a switch", "sm_80,sm_90", 75, 132,
     .library = {WHEEL("torch", "2.14.0", "torch/lib/libtorch_cuda_linalg.so"), WITH_TORCH("2.14.0", 130)}},
    {"an optional part without one", "sm_80,sm_90", 75, 132,
     .library = {WHEEL("torch", "2.14.0", "torch/lib/libtorch_nvshmem.so"), WITH_TORCH("2.14.0", 130)}},
    {"vLLM's attention on an older driver", "sm_80,compute_80@13.2", 120, 131,
     .library = {WHEEL("vllm", "0.35.0", "vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so")}},
    {"a kernel for newer GPUs", "sm_80,sm_90", 75, 132, .library = {WHEEL("vllm", "0.9", "vllm/_C.so"), .state = LIBRARY_PARTIAL}},
    {"a published wheel", "sm_75,sm_90,sm_120", 100, 132,
     .library = {WHEEL("onnxruntime_gpu", "1.32.0", "libonnxruntime_providers_cuda.so")}},
    {"a published wheel with PTX that is too new", "compute_75@13.2", 86, 131, .library = {WHEEL("ops", "1.0", "ops.so")}},
    {"a published extension whose PyTorch is too old as well", "sm_80,sm_90", 120, 132,
     .library = {WHEEL("xformers", "0.0.29", "xformers/_C.so"), WITH_TORCH("2.6.0", 124)}},
    {"a package that is named for its CUDA", "sm_80@11.8,sm_90@11.8", 120, 132, .library = {WHEEL("cupy_cuda11x", "13.3.0", "cub.so")}},
    {"a wheel from a file", "sm_80,sm_90", 120, 132, .library = {WHEEL("ops", "1.0", "ops.so"), .from_file = true}},
    {"an installed application", "sm_75", 86, 132, .library = {.path = "/opt/render/bin/render", .unclaimed = true}},
    {"a wheel in a uv project", OLD_GPUS, 120, 132,
     .library = {.path = "/p/.venv/libtorch_cuda.so", .package = "torch", .installer = INSTALLER_UV,
                 .python = "/p/.venv/bin/python3.12", .uv_project = "/p", WITH_TORCH("2.7.1", 126)}},
    {"torchvision from source, beside a vendor's PyTorch", "sm_75", 86, 132,
     .library = {WHEEL("torchvision", "0.13.0a0+da3794e", "_C.so"), .torch = "1.12.0a0+8a1a93a9.nv22.5", .cuda = 114}},
    {"flash-attn on an Orin", "sm_80@12.6,sm_90@12.6", 87, 126,
     .library = {WHEEL("flash_attn", "2.8.1", "flash_attn_2_cuda.so"), .built_locally = true, .from_index = true}},
    {"flash-attn 3 on Ampere", "sm_90a", 86, 132, .library = {WHEEL("flash_attn_3", "3.0.0", "_C.so")}},
    {"Kokkos on a Thor", "sm_80", 110, 132, .library = {.path = "/app/libkokkoscore.so"}},
    {"a wheel that dropped the GPU", NEW_GPUS, 61, 129, .library = {TORCH("2.8.0", 128)}},
    {"a release that dropped the GPU", NEW_GPUS, 70, 130, .library = {TORCH("2.16.0", 132)}},
    {"a GPU that no wheel covers", "sm_37@11.1,sm_50@11.1", 35, 114, .library = {TORCH("1.9.0", 111)}},
    {"two GPUs that one variant covers", OLD_GPUS ",sm_90", 120, 132, {TORCH("2.9.0", 126)}, .second_gpu = 70},
    {"two GPUs that no variant covers", NEW_GPUS, 61, 129, {TORCH("2.8.0", 128)}, .second_gpu = 120},
    {"an Orin whose driver runs desktop code", "sm_90", 87, 132, .library = {TORCH("2.7.1", 128)}},
    {"a server wheel on an Orin", "sm_80,sm_90", 87, 126, {TORCH("2.9.0", 126)},
     .machine = {.cpu = "aarch64", .jetson = "Jetson AGX Orin", .l4t = "36.4.3"}},
    {"a CUDA 12 wheel on a Thor", "sm_80,sm_90,sm_100,sm_120", 110, 130, {TORCH("2.9.0", 128)},
     .machine = {.cpu = "aarch64", .jetson = "Jetson AGX Thor", .l4t = "38.2.0"}},
    {"LibTorch, outside any package", OLD_GPUS ",sm_90", 120, 132, .library = {.path = "/opt/libtorch/lib/libtorch_cuda.so"}},
    {"torchvision on an Orin", "sm_53,sm_62,sm_72", 87, 114,
     .library = {WHEEL("torchvision", "0.14.1", "torchvision/_C.so"), .links_libtorch = true}},
    {"torchvision with its PyTorch", OLD_GPUS ",sm_90", 120, 132,
     .library = {WHEEL("torchvision", "0.22.1", "torchvision/_C.so"), WITH_TORCH("2.7.1", 126)}},
    {"torchvision behind its PyTorch", OLD_GPUS ",sm_90", 120, 132,
     .library = {WHEEL("torchvision", "0.22.1", "torchvision/_C.so"), WITH_TORCH("2.7.1", 128)}},
    {"conda's PyTorch, too old", OLD_GPUS, 120, 132, .library = {CONDA("libtorch", "2.5.1", "libtorch_cuda.so", 118)}},
    {"conda's PyTorch, too new", NEW_GPUS, 61, 130, .library = {CONDA("libtorch", "2.10.0", "libtorch_cuda.so", 130)}},
    {"conda's cuDNN, under PyTorch", OLD_GPUS, 120, 132, .library = {CONDA("libcudnn", "9.10", "libcudnn_ops.so.9", 118), .torch = "2.5.1"}},
    {"a conda build that skips the GPU", "sm_80,sm_90", 75, 132, .library = {CONDA("llama.cpp", "8", "libggml-cuda.so", 129)}},
    {"a Debian package", OLD_GPUS, 89, 132,
     .library = {.path = "/usr/lib/libsolver.so.2", .package = "libsolver2", .installer = INSTALLER_DPKG}},
    {"micromamba's PyTorch", OLD_GPUS, 120, 132,
     .library = {CONDA("libtorch", "2.5.1", "libtorch_cuda.so", 118), .manager = MANAGER_MICROMAMBA}},
    {"pixi's PyTorch from conda-forge", OLD_GPUS, 120, 132, .library = {CONDA("libtorch", "2.5.1", "libtorch_cuda.so", 118), PIXI}},
    {"pixi's PyTorch from an index", OLD_GPUS, 120, 132,
     .library = {PIXI_WHEEL("torch", "2.7.1", "libtorch_cuda.so"), WITH_TORCH("2.7.1", 126), .pinned = true}},
    {"pixi's cuBLAS from an index", "sm_90@12.4", 120, 132, .library = {PIXI_WHEEL("nvidia_cublas_cu12", "12.4.5.8", "libcublas.so.12")}},
    {"an extension that pixi built", "sm_75", 86, 132,
     .library = {PIXI_WHEEL("My_ops", "1.0", "ops.so"), .links_libtorch = true, .built_locally = true, .source = "/src"}},
    {"a file where rpm installs", OLD_GPUS, 89, 132, .library = {.path = "/usr/lib64/libsolver.so.2", .installer = INSTALLER_RPM}},
    {"Nix's PyTorch", OLD_GPUS, 89, 132, .library = {.path = "/nix/libtorch_cuda.so", .package = "torch", .installer = INSTALLER_NIX}},
    {"a Spack package", "sm_70", 89, 132, .library = {.path = "/s/libmagma.so", .package = "magma", .installer = INSTALLER_SPACK}},
    {"cuDNN dropped the GPU", NEW_GPUS, 61, 129, .library = {WHEEL("nvidia_cudnn_cu12", "9.13.0", "libcudnn_ops.so.9")}},
    {"cuDNN for CUDA 13 on Pascal", "sm_75@13.0", 61, 130, .library = {WHEEL("nvidia_cudnn_cu13", "9.13.0", "libcudnn_ops.so.9")}},
    {"the cuDNN that PyTorch brought", OLD_GPUS, 120, 132,
     .library = {WHEEL("nvidia_cudnn_cu11", "9.1.0", "libcudnn_ops.so.9"), .torch = "2.5.1+cu118", .cuda = 118}},
    {"the system's cuBLAS", "sm_80@11.8", 120, 132, .library = {.path = "/usr/local/cuda/lib64/libcublas.so.11"}},
    {"a kernel for other hardware", "sm_90a", 120, 132, .library = {WHEEL("vllm", "0.9", "vllm/_C.so"), .state = LIBRARY_PARTIAL}},
    {"a library for other hardware", "sm_90a", 120, 132, .library = {0}},
    {"flash-attn 3", "sm_90a", 120, 132, .library = {WHEEL("flash_attn_3", "3.0.0", "_C.so")}},
    {"flash-attn on Turing", "sm_80,sm_90", 75, 132, .library = {WHEEL("flash_attn", "2.8.3", "flash_attn_2_cuda.so")}},
    {"PTX that is tied to one GPU", "sm_80,compute_90a", 120, 132, .library = {0}},
    {"a stale object", "sm_75", 86, 132, .library = {.path = "/app/libops.so", .state = LIBRARY_PARTIAL}},
    {"nvcc's default", "sm_52", 50, 129, .library = {0}},
    {"two GPUs", "sm_75", 120, 132, .second_gpu = 75},
    {"two GPUs that no toolkit covers", "sm_80,sm_90", 35, 114, .second_gpu = 120},
    {"a CMake build", "sm_75,sm_80", 90, 132, .library = {.path = "/my app/b/ops", .cmake_build = "/my app/b", .source = "/my app",
                                                    .pinned_in = "/my app/CMakeLists.txt"}},
    {"a CMake build with an old toolkit", "sm_80@12.0,sm_90@12.0", 120, 132, .library = {.path = "/b/ops", .cmake_build = "/b"}},
    {"an extension from a directory", "sm_75", 86, 132,
     .library = {WHEEL("my_ops", "1.0", "my_ops.so"), WITH_TORCH("2.9.0", 128), .built_locally = true,
                 .source = "/src/it's $(here)", .setuptools_build = "/src/it's $(here)/build"}},
    {"an editable extension, with uv", "sm_75", 86, 132,
     .library = {.path = "/src/ops.so", .package = "ops", .installer = INSTALLER_UV, .python = "/env/bin/python3.12",
                 .links_libtorch = true, .built_locally = true, .editable = true, .source = "/src"}},
    {"an extension whose PyTorch is too old as well", "sm_80,sm_90", 120, 132,
     .library = {WHEEL("ops", "1.0", "ops.so"), WITH_TORCH("2.7.1", 126), .built_locally = true, .source = "/src"}},
    {"an extension built in place", "sm_75", 86, 132,
     .library = {.path = "/src/ops.so", .links_libtorch = true, .source = "/src", .setuptools_build = "/src/build"}},
    {"an extension compiled on first use", "sm_75", 86, 132,
     .library = {.path = "/home/u/.cache/torch_extensions/py312_cu128/ops/ops.so", .links_libtorch = true}},
    {"a source package from an index", "sm_75", 86, 132,
     .library = {WHEEL("llama_cpp_python", "0.3.9", "libggml-cuda.so"), .built_locally = true, .from_index = true}},
    {"an extension whose directory is gone", "sm_75", 86, 132,
     .library = {WHEEL("ops", "1.0", "ops.so"), .links_libtorch = true, .built_locally = true}},
    {"an extension beside conda's old PyTorch", "sm_80,sm_90", 120, 132,
     .library = {.path = "/src/ops.so", .links_libtorch = true, .torch = "2.5.1", .cuda = 118}},
    {"a directory of one's own that is named like a cache", "sm_75", 86, 132,
     .library = {.path = "/src/torch_extensions/ops.so", .links_libtorch = true}},
    {"an official wheel with a local build's tag", OLD_GPUS, 86, 129,
     .library = {TORCH("1.12.1", 102), .links_libtorch = true, .built_locally = true, .from_index = true}},
    {"one's own build of PyTorch", "sm_80,sm_90", 120, 132,
     .library = {TORCH("2.7.1", 126), .links_libtorch = true, .built_locally = true, .source = "/src/pytorch"}},
    {"a wheel with its companions", OLD_GPUS, 120, 132,
     .library = {TORCH("2.5.1", 118), .pinned = true}},
    {"a Python too old for the wheel", OLD_GPUS, 120, 132,
     .library = {.path = "/env/libtorch_cuda.so", .package = "torch", .version = "2.4.1", .python = "/env/bin/python3.8"}},
    {"pip's cuBLAS, a minor release behind", "sm_90@12.4", 120, 132,
     .library = {WHEEL("nvidia_cublas_cu12", "12.4.5.8", "libcublas.so.12")}},
    {"pip's NVRTC, a minor release behind", "sm_90@12.4", 120, 132, {WHEEL("cupy_cuda12x", "13.3.0", "driver.so")},
     .compiler = {"NVRTC", 124, .file = {NVRTC_WHEEL("12.4.127")}}},
    {"the system's NVRTC, a major release behind", "sm_90@11.8", 120, 132, {WHEEL("cupy_cuda11x", "13.3.0", "driver.so")},
     .compiler = {"NVRTC", 118, .file = {.path = "/usr/local/cuda/lib64/libnvrtc.so.11.2"}}},
    {"conda's NVRTC, a major release behind pip's CuPy", "sm_90@11.8", 120, 132, {WHEEL("cupy_cuda11x", "13.3.0", "driver.so")},
     .compiler = {"NVRTC", 118, .file = {CONDA("cudatoolkit", "11.8.0", "libnvrtc.so.11.2", 118)}}},
    {"conda's NVRTC, under another of pip's packages", "sm_90@11.8", 120, 132, {WHEEL("warp_lang", "1.0", "warp.so")},
     .compiler = {"NVRTC", 118, .file = {CONDA("cudatoolkit", "11.8.0", "libnvrtc.so.11.2", 118)}}},
    {"the NVRTC that PyTorch brought", "sm_90@12.6", 120, 132, {TORCH("2.7.1", 126)},
     .compiler = {"NVRTC", 126, .file = {NVRTC_WHEEL("12.6.77")}}},
    {"conda's NVRTC, newer than the driver", "compute_75@13.2", 86, 129, {CONDA("cupy-core", "14.0", "driver.so", 132)},
     .compiler = {"NVRTC", 132, .file = {CONDA("cuda-nvrtc", "13.2.51", "libnvrtc.so.13", 132)}}},
    {"PyTorch's NVRTC refuses a GB10", "sm_120", 121, 129,
     .compiler = {"NVRTC", 128, "sm_121", .file = {NVRTC_WHEEL("12.8.93"), .torch = "2.9.0+cu128", .cuda = 128}}},
    {"a wheel's private NVRTC refuses the GPU", "sm_80", 89, 132,
     .compiler = {"NVRTC", 117, "sm_89", .file = {WHEEL("warp_lang", "1.0", "libnvrtc-1a2b3c4d.so.11.2")}}},
    {"NVRTC refuses an architecture that the program always asks for", "sm_80", 89, 132,
     .compiler = {"NVRTC", 130, "compute_52", .file = {.path = "/usr/local/cuda/lib64/libnvrtc.so.13"}}},
    {"the system's NVRTC 13, loaded for CUDA 12's bindings", "sm_75@13.0", 70, 129, {WHEEL("cuda_bindings", "12.9.11", "driver.so")},
     .compiler = {"NVRTC", 130, .file = {.path = "/usr/local/cuda/lib64/libnvrtc.so.13"}}},
    {"Triton's second ptxas refuses a Rubin", "sm_80", 107, 135,
     .compiler = {"ptxas", 131, "sm_107a", .file = {WHEEL("triton", "3.7.0", "triton/backends/nvidia/bin/ptxas-blackwell")}}},
    {"the system's ptxas refuses a GPU that is newer than the tables", "sm_80", 140, 150,
     .compiler = {"ptxas", 129, "sm_140", .file = {.path = "/usr/local/cuda/bin/ptxas"}}},
    {"a second copy", "sm_75", 86, 132,
     .library = {WHEEL("ops", "1.0", "ops.so"), .other_copy = "/home/u/.local/lib/python3.12/site-packages"}},
    {"a toolkit that alone serves", "sm_80@12.4", 121, 129, .library = {0}},
    {"PTX too new under WSL", "compute_50@12.9", 52, 122, .machine = {.wsl = true}},
    {"PTX from a later major release", "compute_75@13.2", 86, 129, .machine = {.container = "docker"}},
    {"PTX too new for a Jetson", "compute_80", 87, 126, .machine = {.jetson = "Jetson AGX Orin"}},
    {"a format too new for Kepler's last driver", "sm_35@12.0", 35, 114, .library = {0}},
};
/* clang-format on */

static void each_scenario_gets_its_steps(void **state)
{
    (void)state;
    struct text out = {0};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct finding finding = explained(&scenarios[i]);
        text_addf(&out, "# %s\n", scenarios[i].title);
        for (size_t step = 0; step < finding.fix.count; step++)
            text_addf(&out, "%s\n", finding.fix.items[step]);
    }
    assert_matches_file(&out, "advice.txt");
}

static void each_project_gets_its_own_setting(void **state)
{
    (void)state;
    static const struct {
        const char *package, *file, *for_120, *for_86_and_120;
    } settings[] = {
        {NULL, "libops.so", "-gencode arch=compute_120,code=sm_120",
         "-gencode arch=compute_86,code=sm_86 -gencode arch=compute_120,code=sm_120"},
        {"mmcv", "_ext.so", "TORCH_CUDA_ARCH_LIST=\"12.0\" FORCE_CUDA=1", "TORCH_CUDA_ARCH_LIST=\"8.6;12.0\""},
        {"flash-attn", "x.so", "FLASH_ATTN_CUDA_ARCHS=120 FLASH_ATTENTION_FORCE_BUILD=TRUE", "ARCHS=\"80;120\""},
        {"flashinfer_python", "x.so", "FLASHINFER_CUDA_ARCH_LIST=\"12.0f\"", "=\"8.6 12.0f\""},
        {NULL, "libtransformer_engine.so", "NVTE_CUDA_ARCHS=120", "=\"86;120\""},
        {"cupy_cuda12x", "thrust.so", "CUPY_NVCC_GENERATE_CODE=\"arch=compute_120,code=sm_120\"", "sm_86;arch"},
        {NULL, "libbitsandbytes_cuda128.so", "-DCOMPUTE_BACKEND=cuda -DCOMPUTE_CAPABILITY=120", "=\"86;120\""},
        {"jax_cuda12_pjrt", "x.so", "--cuda_compute_capabilities=sm_120", "=sm_86,sm_120"},
        {"TensorFlow", "x.so", "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=sm_120", "=sm_86,sm_120"},
        {"onnxruntime_gpu", "x.so", "--cmake_extra_defines CMAKE_CUDA_ARCHITECTURES=120", "=\"86;120\""},
        {NULL, "libggml-cuda.so", "-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=120 -DGGML_NATIVE=OFF", "=\"86;120\""},
        {NULL, "libopencv_cudaarithm.so.4", "-DCUDA_ARCH_BIN=12.0", "=\"8.6;12.0\""},
        {NULL, "liblammps.so", "-DKokkos_ARCH_BLACKWELL120=ON", "with -DKokkos_ARCH_BLACKWELL120=ON"},
        {"tinycudann", "x.so", "TCNN_CUDA_ARCHITECTURES=120", "=86,120"},
        {NULL, "libcandle_kernels.so", "CUDA_COMPUTE_CAP=120", "CUDA_COMPUTE_CAP=120"},
        {NULL, "liblammps.so", "-DGPU_ARCH=sm_120", "for capability 12.0 but not 8.6"},
        {NULL, "libgromacs.so", "-DGMX_CUDA_TARGET_SM=120", "SM=\"86;120\""},
        {NULL, "libxgboost.so", "with -DUSE_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=120", "=\"86;120\""},
        {NULL, "libnccl.so.2", "NVCC_GENCODE=\"-gencode=arch=compute_120,code=sm_120\"", "sm_86 -gencode="},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(settings); i++) {
        struct library library = {.path = settings[i / 2].file, .package = settings[i / 2].package};
        struct finding finding =
            explained(&(struct scenario){"", "sm_80,sm_90", 120, 132, library, .second_gpu = i % 2 * 86});
        const char *expected = i % 2 ? settings[i / 2].for_86_and_120 : settings[i / 2].for_120;
        bool found = false;
        for (size_t step = 0; step < finding.fix.count; step++)
            found |= strstr(finding.fix.items[step], expected) != NULL;
        if (!found)
            fail_msg("%s is not told %s", library.package ? library.package : library.path, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scenario_gets_its_steps),
        cmocka_unit_test(each_project_gets_its_own_setting),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}

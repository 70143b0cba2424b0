#include "catalog/projects.h"

#include "base/util.h"

/* clang-format off */
#define TORCH_LIST(more) {SETTING_ENVIRONMENT, "TORCH_CUDA_ARCH_LIST=", more, "~", ";", true}
#define VARIABLE(name, item, between) {SETTING_ENVIRONMENT, name "=", "", item, between, false}
#define CMAKE_LIST(options, item, more) {SETTING_CMAKE, options "=", more, item, ";", false}
#define CMAKE_ARCHITECTURES CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", "")
#define OWN_COMMAND(options, item, between) {SETTING_OTHER, options "=", "", item, between, false}
#define KOKKOS_OPTION {SETTING_OTHER, "-DKokkos_ARCH_", "=ON", "@", NULL, false}

/* Each setting is from the project's own build files. */
const struct project known_projects[] = {
    {"PyTorch", "torch pytorch libtorch", "libtorch_cuda* libc10_cuda*", .setting = TORCH_LIST(""),
     .published = true, .torch_wheel = true, .is_pytorch = true},
    {"torchvision", "torchvision", "libtorchvision*", .setting = TORCH_LIST(" FORCE_CUDA=1"), .torch_wheel = true},
    {"torchaudio", "torchaudio", "libtorchaudio*", .setting = TORCH_LIST(" USE_CUDA=1"), .torch_wheel = true},
    {"vLLM", "vllm", "", .setting = TORCH_LIST(""), .oldest_sm_today = 75},
    {"mmcv", "mmcv mmcv-full", "", .setting = TORCH_LIST(" FORCE_CUDA=1"), .no_wheels = true},
    {"flash-attn 3", "flash-attn-3", "flash_attn_3*",
     .setting = {SETTING_ENVIRONMENT, "FLASH_ATTENTION_DISABLE_SM80=FALSE", " FLASH_ATTENTION_FORCE_BUILD=TRUE", "", "", false},
     .note = "its source is the hopper folder of flash-attn's repository",
     .oldest_sm = 80, .newest_sm = 90, .no_jetson = true, .no_wheels = true},
    {"flash-attn", "flash-attn", "flash_attn_2*",
     .setting = {SETTING_ENVIRONMENT, "FLASH_ATTN_CUDA_ARCHS=", " FLASH_ATTENTION_FORCE_BUILD=TRUE", "^", ";", false},
     .first_with_setting = "2.7.3", .oldest_sm = 80, .no_wheels = true,
     .jetson_source = "its main branch, since releases up to 2.8.3 add no PTX (code=compute_80) and no code for a Jetson"},
    {"FlashInfer", "flashinfer*", "", .setting = {SETTING_ENVIRONMENT, "FLASHINFER_CUDA_ARCH_LIST=", "", "~!", " ", true},
     .first_with_setting = "0.3.1", .oldest_sm = 75,
     .note = "then empty its cache of compiled kernels: flashinfer clear-cache"},
    {"TransformerEngine", "transformer-engine*", "libtransformer_engine*",
     .setting = VARIABLE("NVTE_CUDA_ARCHS", "%", ";")},
    {"CuPy", "cupy cupy-*", "", .isolated = true, .toolkit_extra = "ctk",
     .setting = {SETTING_ENVIRONMENT, "CUPY_NVCC_GENERATE_CODE=", "", "arch=compute_#,code=sm_#", ";", true}},
    {"bitsandbytes", "bitsandbytes", "libbitsandbytes*", .sibling_variable = "BNB_CUDA_VERSION",
     .setting = CMAKE_LIST("-DCOMPUTE_BACKEND=cuda -DCOMPUTE_CAPABILITY", "#", ""),
     .note = "if nvcc is of another CUDA release than PyTorch, name it in BNB_CUDA_VERSION, as in 128"},
    {"JAX", "jaxlib jax-cuda*", "xla_cuda_plugin*", .published = true,
     .by_extra = true, .setting = OWN_COMMAND("python build/build.py build --wheels=jaxlib,jax-cuda-plugin,jax-cuda-pjrt "
                            "--cuda_compute_capabilities", "sm_#", ",")},
    {"TensorFlow", "tensorflow tensorflow-base tensorflow-gpu libtensorflow* tf-nightly*", "libtensorflow*",
     .setting = OWN_COMMAND("--config=cuda --repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES", "sm_#", ","),
     .published = true},
    {"ONNX Runtime", "onnxruntime*", "libonnxruntime*", .published = true,
     .setting = OWN_COMMAND("--use_cuda --cmake_extra_defines CMAKE_CUDA_ARCHITECTURES", "#", ";")},
    {"Ollama", "ollama ollama-*", "", "/lib/ollama/", .setting = OWN_COMMAND("-DCMAKE_CUDA_ARCHITECTURES", "#", ";"),
     .note = "its current source also needs the back end, as in -DOLLAMA_LLAMA_BACKENDS=cuda_v12",
     .sibling_variable = "OLLAMA_LLM_LIBRARY", .published = true, .no_wheels = true},
    {"llama.cpp", "llama.cpp llama-cpp-python", "libggml*", .no_wheels = true,
     .setting = CMAKE_LIST("-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES", "#", " -DGGML_NATIVE=OFF")},
    {"OpenCV", "opencv* libopencv*", "libopencv_* cv2.*", .no_wheels = true,
     .setting = CMAKE_LIST("-DWITH_CUDA=ON -DCUDA_ARCH_BIN", "~", ""),
     .note = "its CUDA modules are in opencv_contrib, whose modules folder goes in -DOPENCV_EXTRA_MODULES_PATH"},
    {"LAMMPS", "lammps", "liblammps* lmp lmp_*", .setting = KOKKOS_OPTION, .no_wheels = true,
     .alternative = OWN_COMMAND("-DGPU_API=cuda -DGPU_ARCH", "sm_#", NULL), .alternative_for = "for its GPU package"},
    {"Kokkos", "kokkos", "libkokkos*", .setting = KOKKOS_OPTION, .no_wheels = true,
     .note = "start from an empty build folder, since a Kokkos build is for one architecture"},
    {"tiny-cuda-nn", "tinycudann", "", .setting = VARIABLE("TCNN_CUDA_ARCHITECTURES", "#", ","), .no_wheels = true},
    {"candle", "candle", "libcandle* candle*", .setting = VARIABLE("CUDA_COMPUTE_CAP", "#", NULL), .no_wheels = true},
    {"XGBoost", "xgboost* libxgboost py-xgboost*", "libxgboost*",
     .setting = CMAKE_LIST("-DUSE_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES", "#", "")},
    {"RAPIDS", "cudf* cuml* cugraph* cuvs* libcudf* libcuml* libcugraph* libcuvs* libraft*",
     "libcudf* libcuml* libcugraph* libcuvs* libraft*", .setting = CMAKE_ARCHITECTURES, .oldest_sm_today = 70},
    {"GROMACS", "gromacs", "libgromacs*", .setting = CMAKE_ARCHITECTURES, .no_wheels = true,
     .alternative = CMAKE_LIST("-DGMX_CUDA_TARGET_SM", "#", ""), .alternative_for = "in older releases"},
    {0},
};

static const struct run_time_switch switches[] = {
    {"vllm", "_vllm_fa2_C.", "have vLLM use its Triton attention instead, with attention_backend=\"TRITON_ATTN\""},
    {"torch", "libtorch_cuda_linalg.",
     "have PyTorch use cuSOLVER instead, by calling torch.backends.cuda.preferred_linalg_library(\"cusolver\") first"},
};

const struct project generic_torch_extension = {
    .setting = TORCH_LIST("")};
const struct project generic_torch_cmake_project = {
    .setting = {SETTING_CMAKE, "-DTORCH_CUDA_ARCH_LIST=", "", "~", ";", true}};
const struct project generic_cmake_project = {
    .setting = CMAKE_ARCHITECTURES};
const struct project generic_nvcc_project = {
    .setting = {SETTING_NVCC, "", "", "-gencode arch=compute_#,code=sm_#", " ", false},
    .alternative = CMAKE_ARCHITECTURES, .alternative_for = "in CMake"};
/* clang-format on */

/* The advice is to delete these directories, so each name must be one that nobody would give to their own work. */
const char *const kernel_caches[] = {"/.cache/torch_extensions/",
                                     "/.triton/cache/",
                                     "/tmp/torchinductor_",
                                     "/.cupy/kernel_cache/",
                                     "/.cache/flashinfer/",
                                     "/.cache/pycuda/",
                                     NULL};

const struct run_time_switch *switch_for(const char *package, const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(switches); i++)
        if (same_string(switches[i].package, package) && starts_with(file_name_of(path), switches[i].file))
            return &switches[i];
    return NULL;
}

#include "catalog/projects.h"

#include "base/util.h"

/* clang-format off */
#define TORCH_LIST(more) {SETTING_ENVIRONMENT, "TORCH_CUDA_ARCH_LIST=", more, "~", ";", true}
#define VARIABLE(name, item, between) {SETTING_ENVIRONMENT, name "=", "", item, between, false}
#define CMAKE_LIST(options, item, more) {SETTING_CMAKE, options "=", more, item, ";", false}

/* The first row that matches is the project. Each setting is from the project's own build files. */
static const struct project projects[] = {
    {"PyTorch", "torch pytorch libtorch", "libtorch_cuda* libc10_cuda*", TORCH_LIST(""),
     .published = true, .torch_wheel = true, .is_pytorch = true},
    {"torchvision", "torchvision", "libtorchvision*", TORCH_LIST(" FORCE_CUDA=1"), .torch_wheel = true},
    {"torchaudio", "torchaudio", "libtorchaudio*", TORCH_LIST(""), .torch_wheel = true},
    {"mmcv", "mmcv mmcv-full", "", TORCH_LIST(" FORCE_CUDA=1"), .published = false},
    {"flash-attn 3", "flash-attn-3", "flash_attn_3*", {0}, .oldest_sm = 90, .newest_sm = 90},
    {"flash-attn", "flash-attn", "flash_attn_2*",
     {SETTING_ENVIRONMENT, "FLASH_ATTN_CUDA_ARCHS=", " FLASH_ATTENTION_FORCE_BUILD=TRUE", "^", ";", false},
     .oldest_sm = 80},
    {"FlashInfer", "flashinfer*", "", {SETTING_ENVIRONMENT, "FLASHINFER_CUDA_ARCH_LIST=", "", "~!", " ", true},
     .note = "then empty its cache of compiled kernels: flashinfer clear-cache", .oldest_sm = 75},
    {"TransformerEngine", "transformer-engine*", "libtransformer_engine*", VARIABLE("NVTE_CUDA_ARCHS", "#", ";"),
     .published = false},
    {"CuPy", "cupy cupy-*", "",
     {SETTING_ENVIRONMENT, "CUPY_NVCC_GENERATE_CODE=", "", "arch=compute_#,code=sm_#", ";", true}, .isolated = true},
    {"bitsandbytes", "bitsandbytes", "libbitsandbytes*",
     CMAKE_LIST("-DCOMPUTE_BACKEND=cuda -DCOMPUTE_CAPABILITY", "#", ""), .published = false},
    {"JAX", "jaxlib jax-cuda*", "xla_cuda_plugin*",
     {SETTING_OTHER, "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=", "", "sm_#", ",", false}, .published = true},
    {"TensorFlow", "tensorflow tensorflow-base tensorflow-gpu libtensorflow* tf-nightly*", "libtensorflow*",
     {SETTING_OTHER, "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=", "", "sm_#", ",", false}, .published = true},
    {"ONNX Runtime", "onnxruntime*", "libonnxruntime*",
     {SETTING_OTHER, "--cmake_extra_defines CMAKE_CUDA_ARCHITECTURES=", "", "#", ";", false}, .published = true},
    {"llama.cpp", "llama.cpp llama-cpp-python ollama", "libggml*",
     CMAKE_LIST("-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES", "#", " -DGGML_NATIVE=OFF"), .published = false},
    {"OpenCV", "opencv* libopencv*", "libopencv_* cv2.*", CMAKE_LIST("-DCUDA_ARCH_BIN", "~", ""), .published = false},
    {"Kokkos", "kokkos lammps", "libkokkos* liblammps* lmp lmp_*",
     {SETTING_OTHER, "-DKokkos_ARCH_", "=ON", "@", NULL, false},
     .note = "start from an empty build folder, since a Kokkos build is for one architecture"},
    {"tiny-cuda-nn", "tinycudann", "", VARIABLE("TCNN_CUDA_ARCHITECTURES", "#", ","), .published = false},
    {"candle", "candle", "libcandle* candle*", VARIABLE("CUDA_COMPUTE_CAP", "#", NULL), .published = false},
    {"XGBoost", "xgboost* libxgboost py-xgboost*", "libxgboost*", CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", ""),
     .published = false},
    {"RAPIDS", "cudf* cuml* cugraph* cuvs* libcudf* libcuml* libcugraph* libcuvs* libraft*",
     "libcudf* libcuml* libcugraph* libcuvs* libraft*", CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", ""),
     .published = false},
    {"GROMACS", "gromacs", "libgromacs*", CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", ""), .published = false},
};

const struct setting cmake_setting = CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", "");

const struct project generic_torch_extension = {
    .setting = TORCH_LIST("")};
const struct project generic_torch_cmake_project = {
    .setting = {SETTING_CMAKE, "-DTORCH_CUDA_ARCH_LIST=", "", "~", ";", true}};
const struct project generic_cmake_project = {
    .setting = CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", "")};
const struct project generic_nvcc_project = {
    .setting = {SETTING_NVCC, "", "", "-gencode arch=compute_#,code=sm_#", " ", false}};
/* clang-format on */

/* The advice is to delete these directories, so each name must be one that nobody would give to their own work. */
const char *const kernel_caches[] = {"/.cache/torch_extensions/",
                                     "/.triton/cache/",
                                     "/tmp/torchinductor_",
                                     "/.cupy/kernel_cache/",
                                     "/.cache/flashinfer/",
                                     "/.cache/pycuda/",
                                     NULL};

const struct project *known_projects(size_t *count)
{
    *count = COUNT_OF(projects);
    return projects;
}

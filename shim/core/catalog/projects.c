#include "catalog/projects.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"

/* clang-format off */
#define TORCH_LIST(more) {SETTING_ENVIRONMENT, "TORCH_CUDA_ARCH_LIST=", more, "~", ";", true}
#define VARIABLE(name, item, between) {SETTING_ENVIRONMENT, name "=", "", item, between, false}
#define CMAKE_LIST(options, item, more) {SETTING_CMAKE, options "=", more, item, ";", false}
#define NVIDIA_LIBRARY(title, package_names, file_names) \
    .name = (title), .packages = (package_names), .files = (file_names), .published = true, .closed = true

/* The first row that matches is the project. Each setting is from the project's own build files. */
static const struct project projects[] = {
    {"PyTorch", "torch pytorch libtorch", "libtorch_cuda* libc10_cuda*", TORCH_LIST(""),
     .published = true, .torch_wheel = true},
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
    {"Kokkos", "kokkos lammps", "libkokkos* liblammps* lmp lmp_*", {SETTING_OTHER, "-DKokkos_ARCH_", "=ON", "@", NULL, false},
     .note = "start from an empty build folder, since a Kokkos build is for one architecture"},
    {"tiny-cuda-nn", "tinycudann", "", VARIABLE("TCNN_CUDA_ARCHITECTURES", "#", ","), .published = false},
    {"candle", "candle", "libcandle* candle*", VARIABLE("CUDA_COMPUTE_CAP", "#", NULL), .published = false},
    {"XGBoost", "xgboost* libxgboost py-xgboost*", "libxgboost*", CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", ""),
     .published = false},
    {"RAPIDS", "cudf* cuml* cugraph* cuvs* libcudf* libcuml* libcugraph* libcuvs* libraft*",
     "libcudf* libcuml* libcugraph* libcuvs* libraft*", CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", ""), .published = false},
    {"GROMACS", "gromacs", "libgromacs*", CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", ""), .published = false},
    {"NCCL", "nccl nvidia-nccl* libnccl*", "libnccl*",
     {SETTING_OTHER, "make NVCC_GENCODE=", "", "-gencode=arch=compute_#,code=sm_#", " ", true}, .published = true},
    {NVIDIA_LIBRARY("cuDNN", "cudnn libcudnn* nvidia-cudnn*", "libcudnn*"),
     .dropped_below = 75, .dropped_in = "9.11", .last_before_drop = "9.10"},
    {NVIDIA_LIBRARY("cuBLAS", "libcublas* nvidia-cublas*", "libcublas*")},
    {NVIDIA_LIBRARY("cuFFT", "libcufft* nvidia-cufft*", "libcufft*")},
    {NVIDIA_LIBRARY("cuRAND", "libcurand* nvidia-curand*", "libcurand*")},
    {NVIDIA_LIBRARY("cuSOLVER", "libcusolver* nvidia-cusolver*", "libcusolver*")},
    {NVIDIA_LIBRARY("cuSPARSELt", "cusparselt libcusparselt* nvidia-cusparselt*", "libcusparseLt*")},
    {NVIDIA_LIBRARY("cuSPARSE", "libcusparse* nvidia-cusparse*", "libcusparse*")},
    {NVIDIA_LIBRARY("cuDSS", "libcudss* nvidia-cudss*", "libcudss*")},
    {NVIDIA_LIBRARY("cuTENSOR", "cutensor* libcutensor*", "libcutensor*")},
    {NVIDIA_LIBRARY("NPP", "libnpp* nvidia-npp*", "libnpp*")},
    {NVIDIA_LIBRARY("nvJPEG", "libnvjpeg* nvidia-nvjpeg*", "libnvjpeg*")},
    {NVIDIA_LIBRARY("TensorRT", "tensorrt* libnvinfer*", "libnvinfer*")},
};

const struct setting cmake_setting = CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", "");

static const struct project torch_extension = {.setting = TORCH_LIST("")};
static const struct project torch_cmake_project = {.setting = {SETTING_CMAKE, "-DTORCH_CUDA_ARCH_LIST=", "", "~", ";", true}};
static const struct project cmake_project = {.setting = CMAKE_LIST("-DCMAKE_CUDA_ARCHITECTURES", "#", "")};
static const struct project nvcc_build = {.setting = {SETTING_NVCC, "", "", "-gencode arch=compute_#,code=sm_#", " ", false}};
/* clang-format on */

static char as_in_package_patterns(char c)
{
    return c == '_' ? '-' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool matches(const char *patterns, const char *name, bool is_package)
{
    for (const char *pattern = patterns; name && *pattern; pattern += strspn(pattern, " ")) {
        size_t length = strcspn(pattern, " "), same = 0;
        while (same < length && pattern[same] == (is_package ? as_in_package_patterns(name[same]) : name[same]))
            same++;
        if (same == length ? name[same] == '\0' : pattern[same] == '*')
            return true;
        pattern += length;
    }
    return false;
}

const struct project *project_of(const struct library *library)
{
    /* The package comes first: the cuBLAS inside an old PyTorch wheel is replaced by replacing the wheel. */
    for (size_t i = 0; i < COUNT_OF(projects); i++)
        if (matches(projects[i].packages, library->package, true))
            return &projects[i];
    for (size_t i = 0; library->path && i < COUNT_OF(projects); i++)
        if (matches(projects[i].files, file_name_of(library->path), false))
            return &projects[i];
    if (library->links_libtorch)
        return library->cmake_build && !library->package ? &torch_cmake_project : &torch_extension;
    return library->cmake_build && !library->package ? &cmake_project : &nvcc_build;
}

bool project_is_pytorch(const struct project *project)
{
    return project == &projects[0];
}

static void add_upper_case(struct text *out, const char *word)
{
    for (; *word; word++)
        text_addf(out, "%c", *word >= 'a' && *word <= 'z' ? *word - 'a' + 'A' : *word);
}

static void add_item(struct text *out, const char *item, unsigned sm, char suffix)
{
    const struct gpu_arch *arch = gpu_arch_of(sm);
    const char own_suffix[] = {strchr(item, '!') ? '\0' : suffix, '\0'};
    for (; *item; item++) {
        switch (*item) {
        case '#':
            text_addf(out, "%u%s", sm, own_suffix);
            break;
        case '~':
            text_addf(out, "%u.%u%s", DOTTED(sm), own_suffix);
            break;
        case '^':
            text_addf(out, "%u", sm_canonical(sm) / 10 * 10);
            break;
        case '@':
            add_upper_case(out, arch ? arch->name : "");
            text_addf(out, "%u", sm);
            break;
        case '!':
            text_add(out, sm == 120 ? "f" : sm >= 90 ? "a" : "");
            break;
        default:
            text_add_bytes(out, item, 1);
        }
    }
}

void setting_write(struct text *out, const struct setting *setting, const struct arch_list *list, bool for_shell)
{
    bool splits = list->count > 1 && same_string(setting->between, ";");
    const char *quote = for_shell && (setting->quoted || splits) ? "\"" : "";
    text_addf(out, "%s%s", setting->before, quote);
    bool first = true;
    for (size_t i = 0; i < list->count; i++) {
        unsigned sm = list->sms[i];
        bool same_family_again = strchr(setting->item, '^') && i && list->sms[i - 1] / 10 == sm / 10;
        if (same_family_again || (!setting->between && sm != list->own))
            continue;
        text_add(out, first ? "" : setting->between);
        add_item(out, setting->item, sm, sm == list->own ? list->own_suffix : '\0');
        first = false;
    }
    text_addf(out, "%s%s", quote, setting->after);
}

#include "catalog/variables.h"

#include "base/util.h"

/* A report saves each of these, and every other variable whose name starts with CUDA_. A published report shows
 * the value of such another variable only if it is a number. */
static const struct known_variable variables[] = {
    {"CUDA_FORCE_PTX_JIT", VARIABLE_FORCES_JIT},
    {"CUDA_FORCE_JIT", VARIABLE_FORCES_JIT},
    {"CUDA_DISABLE_PTX_JIT", VARIABLE_DISABLES_JIT},
    {"CUDA_DISABLE_JIT", VARIABLE_DISABLES_JIT},
    {"CUDA_MODULE_LOADING", VARIABLE_LOADING_MODE},
    {"CUDA_MODULE_DATA_LOADING", VARIABLE_LOADING_MODE},
    {"TORCH_CUDA_ARCH_LIST", VARIABLE_RUN_TIME_TARGETS},
    {"CUDAARCHS", VARIABLE_BUILD_TARGETS},
    {"CMAKE_CUDA_ARCHITECTURES", VARIABLE_BUILD_TARGETS},
    {"FLASH_ATTN_CUDA_ARCHS", VARIABLE_BUILD_TARGETS},
    {"FLASH_ATTENTION_FORCE_BUILD", VARIABLE_BUILD_TARGETS},
    {"FORCE_CUDA", VARIABLE_BUILD_TARGETS},
    {"FLASHINFER_CUDA_ARCH_LIST", VARIABLE_BUILD_TARGETS},
    {"NVTE_CUDA_ARCHS", VARIABLE_BUILD_TARGETS},
    {"CUPY_NVCC_GENERATE_CODE", VARIABLE_BUILD_TARGETS},
    {"HERMETIC_CUDA_COMPUTE_CAPABILITIES", VARIABLE_BUILD_TARGETS},
    {"TCNN_CUDA_ARCHITECTURES", VARIABLE_BUILD_TARGETS},
    {"NVCC_GENCODE", VARIABLE_BUILD_TARGETS},
    {"CUDA_ARCH_LIST", VARIABLE_BUILD_TARGETS},
    {"CUDA_ARCHITECTURES", VARIABLE_BUILD_TARGETS},
    {"CUDA_COMPUTE_CAP", VARIABLE_BUILD_TARGETS},
    {"LD_LIBRARY_PATH", VARIABLE_SEARCH_PATH},
    {"LD_PRELOAD", VARIABLE_SEARCH_PATH},
    {"CONDA_PREFIX", VARIABLE_SEARCH_PATH},
    {"VIRTUAL_ENV", VARIABLE_SEARCH_PATH},
    {"PYTHONPATH", VARIABLE_SEARCH_PATH},
    {"TRITON_PTXAS_PATH", VARIABLE_SEARCH_PATH},
    {"TRITON_PTXAS_BLACKWELL_PATH", VARIABLE_SEARCH_PATH},
    {"CUDA_HOME", VARIABLE_SEARCH_PATH},
    {"CUDA_PATH", VARIABLE_SEARCH_PATH},
    {"CUDA_ROOT", VARIABLE_SEARCH_PATH},
    {"CUDA_CACHE_PATH", VARIABLE_SEARCH_PATH},
    {"CUDA_VISIBLE_DEVICES", VARIABLE_VISIBLE_GPUS},
    {"CUDA_DEVICE_ORDER", VARIABLE_VISIBLE_GPUS},
    {"NVIDIA_VISIBLE_DEVICES", VARIABLE_VISIBLE_GPUS},
    {"NVIDIA_DRIVER_CAPABILITIES", VARIABLE_VISIBLE_GPUS},
    {"SIMGPU", VARIABLE_VISIBLE_GPUS},
    {"CUDA_VERSION", VARIABLE_DESCRIBES_CUDA},
    {"CUDA_DRIVER_VERSION", VARIABLE_DESCRIBES_CUDA},
};

const struct rank_variable rank_variables[] = {
    {"RANK", "WORLD_SIZE", "torchrun"},
    {"OMPI_COMM_WORLD_RANK", NULL, "mpi"},
    {"MV2_COMM_WORLD_RANK", NULL, "mpi"},
    {"PMIX_RANK", NULL, "mpi"},
    {"PMI_RANK", NULL, "mpi"},
    {"SLURM_PROCID", NULL, "slurm"},
    {0},
};

const struct known_variable *variable_next(const struct known_variable *previous, unsigned roles)
{
    for (const struct known_variable *row = previous ? previous + 1 : variables; row < variables + COUNT_OF(variables);
         row++)
        if (row->role & roles)
            return row;
    return NULL;
}

bool variable_is_known(const char *entry)
{
    for (size_t i = 0, length = strcspn(entry, "="); i < COUNT_OF(variables); i++)
        if (strlen(variables[i].name) == length && starts_with(entry, variables[i].name))
            return true;
    return false;
}

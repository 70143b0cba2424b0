// Compiles only if host/cuda_api.h agrees with NVIDIA's headers. test_api.py appends an assertion for each hook.
#include "nvidia.h"

#include <cstdint>
#include <fatbinary_section.h>
#include <type_traits>
#include <utility>

#include "host/cuda_api.h"

// Our handles are plain pointers and our enumerations int, so what must agree is how each value is passed.
template <class T>
constexpr size_t
    passed_as = (std::is_class_v<T> ? (sizeof(T) + 7) / 8 * 8 : sizeof(T)) * 2 + std::is_floating_point_v<T>;

template <class Ours, class Theirs> constexpr bool same_call = false;
template <class R, class... A, class S, class... B>
constexpr bool same_call<R(A...), S(B...)> = std::is_same_v<std::index_sequence<passed_as<R>, passed_as<A>...>,
                                                            std::index_sequence<passed_as<S>, passed_as<B>...>>;

#define QUERY_AGREES(name, parameters) static_assert(same_call<int parameters, decltype(name)>, #name);
DRIVER_QUERIES(QUERY_AGREES)
static_assert(std::is_same_v<CUlogsCallback, void (*)(void *, CUlogLevel, char *, size_t)> &&
              std::is_same_v<log_callback, void(void *, int, char *, size_t)>);

#define SAME(ours, theirs) static_assert((long)(ours) == (long)(theirs), #ours)
SAME(ERROR_INVALID_VALUE, cudaErrorInvalidValue);
SAME(ERROR_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME(ERROR_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME(ERROR_NO_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU);
SAME(ERROR_NO_JIT_COMPILER, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
SAME(ERROR_NOT_FOUND, CUDA_ERROR_NOT_FOUND);
SAME(ERROR_UNKNOWN, CUDA_ERROR_UNKNOWN);
SAME(ATTRIBUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(ATTRIBUTE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(LOADING_MODE_LAZY, CU_MODULE_LAZY_LOADING);
SAME(LOG_LEVEL_ERROR, CU_LOG_LEVEL_ERROR);
SAME(LINK_INPUT_FATBIN, CU_JIT_INPUT_FATBINARY);
SAME(NODE_TYPE_KERNEL, CU_GRAPH_NODE_TYPE_KERNEL);
SAME(NODE_TYPE_KERNEL, cudaGraphNodeTypeKernel);
SAME(FATBIN_WRAPPER_MAGIC, FATBINC_MAGIC);
SAME(FATBIN_WRAPPER_LINKED, FATBINC_LINK_VERSION);
SAME(sizeof(dimensions), sizeof(dim3));

#define SAME_FIELD(ours, field, theirs, their_field) SAME(offsetof(ours, field), offsetof(theirs, their_field))
SAME_FIELD(fatbin_wrapper, fatbin, __fatBinC_Wrapper_t, data);
SAME_FIELD(fatbin_wrapper, parts, __fatBinC_Wrapper_t, filename_or_fatbins);
SAME_FIELD(driver_launch_config, stream, CUlaunchConfig, hStream);
SAME_FIELD(kernel_node, function, cudaKernelNodeParams, func);
SAME_FIELD(kernel_node_v2, function, CUDA_KERNEL_NODE_PARAMS_v2, func);
SAME_FIELD(kernel_node_v2, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);
SAME_FIELD(kernel_node_v2, kernel, CUDA_KERNEL_NODE_PARAMS_v3, kern);
SAME_FIELD(graph_node, kernel, CUgraphNodeParams, kernel);
SAME_FIELD(graph_node, kernel, cudaGraphNodeParams, kernel);

/* Every CUDA function that we wrap. This one table generates the exports, the trampolines that dlsym and
 * cuGetProcAddress return, and the tests against NVIDIA's headers.
 *
 * A row is X(type, name, parameters, arguments, kernel, before, after):
 *   kernel   an address in the object whose runtime is meant, or CALLER
 *   before   runs before the real function
 *   after    runs after it, and sees `call`; hooks/observe.h has the functions
 * Functions that share a signature share a macro. Those that return nothing are declared int. */
#pragma once

#include "host/cuda_api.h"

/* clang-format off */

#define CALLER return_address
#define NOTHING (void)0

/* A runtime call about the kernel or variable `subject`. */
#define RUNTIME(X, name, use, parameters, arguments) \
    X(int, name, parameters, arguments, subject, NOTHING, used_in_runtime(call, use, subject))

/* A driver call about a handle from an earlier load or lookup. */
#define DRIVER(X, name, use, parameters, arguments, handle) \
    X(int, name, parameters, arguments, CALLER, expect_jit(NULL, handle), used_in_driver(call, use, handle))

#define LAUNCH(X, name, route_by) \
    X(int, name, (const void *kernel, struct passed_dimensions grid, struct passed_dimensions block, void **values, \
                  size_t shared, void *stream), \
      (kernel, grid, block, values, shared, stream), route_by, NOTHING, used_in_runtime(call, USE_LAUNCH, kernel))
#define LAUNCH_EX(X, name) \
    RUNTIME(X, name, USE_LAUNCH, (const void *config, const void *subject, void **values), (config, subject, values))
#define NODE(X, name, parameters, arguments) \
    X(int, name, parameters, arguments, kernel_of_node(node), NOTHING, \
      used_in_runtime(call, USE_LAUNCH, kernel_of_node(node)))
#define ANY_NODE(X, name, parameters, arguments, node) \
    X(int, name, parameters, arguments, CALLER, NOTHING, used_graph_node(call, API_RUNTIME, node))
#define COPY_TO(X, name) \
    RUNTIME(X, name, USE_VARIABLE, (const void *subject, const void *from, size_t size, size_t offset, int kind), \
            (subject, from, size, offset, kind))
#define COPY_FROM(X, name) \
    RUNTIME(X, name, USE_VARIABLE, (void *to, const void *subject, size_t size, size_t offset, int kind), \
            (to, subject, size, offset, kind))
#define COPY_TO_ASYNC(X, name) \
    RUNTIME(X, name, USE_VARIABLE, \
            (const void *subject, const void *from, size_t size, size_t offset, int kind, void *stream), \
            (subject, from, size, offset, kind, stream))
#define COPY_FROM_ASYNC(X, name) \
    RUNTIME(X, name, USE_VARIABLE, (void *to, const void *subject, size_t size, size_t offset, int kind, void *stream), \
            (to, subject, size, offset, kind, stream))
#define QUERY(X, name) RUNTIME(X, name, USE_QUERY, (void *answer, const void *subject), (answer, subject))
#define CONFIGURE(X, name) RUNTIME(X, name, USE_QUERY, (const void *subject, int setting), (subject, setting))
#define CLUSTER_QUERY(X, name) \
    RUNTIME(X, name, USE_QUERY, (int *answer, const void *subject, const void *config), (answer, subject, config))

#define RUNTIME_HOOKS(X) \
    X(int, __cudaRegisterFunction, \
      (void **module, const void *host, char *device, const char *name, int limit, void *thread, void *block, \
       void *block_size, void *grid_size, int *warp), \
      (module, host, device, name, limit, thread, block, block_size, grid_size, warp), \
      CALLER, NOTHING, registered(module, host, name, SYMBOL_KERNEL)) \
    X(int, __cudaRegisterVar, \
      (void **module, const void *host, char *device, const char *name, int external, size_t size, int constant, \
       int global), \
      (module, host, device, name, external, size, constant, global), \
      CALLER, NOTHING, registered(module, host, name, SYMBOL_VARIABLE)) \
    X(int, __cudaUnregisterFatBinary, (void **module), (module), watch_module_home(module), watch_unregister(module), \
      NOTHING) \
    X(const char *, cudaGetErrorString, (int error), (error), CALLER, NOTHING, \
      result = watch_error_text(error, result)) \
    X(const char *, cudaGetErrorName, (int error), (error), CALLER, NOTHING, watch_error_text(error, NULL)) \
    \
    LAUNCH(X, cudaLaunchKernel, kernel) \
    LAUNCH(X, cudaLaunchKernel_ptsz, kernel) \
    LAUNCH(X, cudaLaunchCooperativeKernel, kernel) \
    LAUNCH(X, cudaLaunchCooperativeKernel_ptsz, kernel) \
    RUNTIME(X, __cudaGetKernel, USE_LAUNCH, (void **handle, const void *subject), (handle, subject)) \
    LAUNCH(X, __cudaLaunchKernel, CALLER) \
    LAUNCH(X, __cudaLaunchKernel_ptsz, CALLER) \
    LAUNCH_EX(X, cudaLaunchKernelExC) \
    LAUNCH_EX(X, cudaLaunchKernelExC_ptsz) \
    NODE(X, cudaLaunchCooperativeKernelMultiDevice, (const struct kernel_node *node, unsigned count, unsigned flags), \
         (node, count, flags)) \
    \
    NODE(X, cudaGraphAddKernelNode, \
         (void **added, void *graph, const void *after, size_t count, const struct kernel_node *node), \
         (added, graph, after, count, node)) \
    NODE(X, cudaGraphKernelNodeSetParams, (void *changed, const struct kernel_node *node), (changed, node)) \
    NODE(X, cudaGraphExecKernelNodeSetParams, (void *graph, void *changed, const struct kernel_node *node), \
         (graph, changed, node)) \
    ANY_NODE(X, cudaGraphAddNode, \
             (void **added, void *graph, const void *after, const void *fourth, const void *fifth, const void *sixth), \
             (added, graph, after, fourth, fifth, sixth), node_added(fifth, sixth)) \
    ANY_NODE(X, cudaGraphAddNode_v2, \
             (void **added, void *graph, const void *after, const void *edges, size_t count, void *node), \
             (added, graph, after, edges, count, node), node) \
    ANY_NODE(X, cudaGraphNodeSetParams, (void *changed, void *node), (changed, node), node) \
    ANY_NODE(X, cudaGraphExecNodeSetParams, (void *graph, void *changed, void *node), (graph, changed, node), node) \
    \
    COPY_TO(X, cudaMemcpyToSymbol) \
    COPY_TO(X, cudaMemcpyToSymbol_ptds) \
    COPY_TO_ASYNC(X, cudaMemcpyToSymbolAsync) \
    COPY_TO_ASYNC(X, cudaMemcpyToSymbolAsync_ptsz) \
    COPY_FROM(X, cudaMemcpyFromSymbol) \
    COPY_FROM(X, cudaMemcpyFromSymbol_ptds) \
    COPY_FROM_ASYNC(X, cudaMemcpyFromSymbolAsync) \
    COPY_FROM_ASYNC(X, cudaMemcpyFromSymbolAsync_ptsz) \
    RUNTIME(X, cudaGraphAddMemcpyNodeToSymbol, USE_VARIABLE, \
            (void **added, void *graph, const void *after, size_t count, const void *subject, const void *from, \
             size_t size, size_t offset, int kind), \
            (added, graph, after, count, subject, from, size, offset, kind)) \
    RUNTIME(X, cudaGraphAddMemcpyNodeFromSymbol, USE_VARIABLE, \
            (void **added, void *graph, const void *after, size_t count, void *to, const void *subject, size_t size, \
             size_t offset, int kind), \
            (added, graph, after, count, to, subject, size, offset, kind)) \
    \
    QUERY(X, cudaGetSymbolAddress) \
    QUERY(X, cudaGetSymbolSize) \
    QUERY(X, cudaGetFuncBySymbol) \
    QUERY(X, cudaGetKernel) \
    QUERY(X, cudaFuncGetAttributes) \
    QUERY(X, cudaFuncGetName) \
    CONFIGURE(X, cudaFuncSetCacheConfig) \
    CONFIGURE(X, cudaFuncSetSharedMemConfig) \
    RUNTIME(X, cudaFuncSetAttribute, USE_QUERY, (const void *subject, int attribute, int value), \
            (subject, attribute, value)) \
    RUNTIME(X, cudaOccupancyMaxActiveBlocksPerMultiprocessor, USE_QUERY, \
            (int *answer, const void *subject, int block, size_t shared), (answer, subject, block, shared)) \
    RUNTIME(X, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, USE_QUERY, \
            (int *answer, const void *subject, int block, size_t shared, unsigned flags), \
            (answer, subject, block, shared, flags)) \
    RUNTIME(X, cudaOccupancyAvailableDynamicSMemPerBlock, USE_QUERY, \
            (size_t *answer, const void *subject, int blocks, int block), (answer, subject, blocks, block)) \
    CLUSTER_QUERY(X, cudaOccupancyMaxActiveClusters) \
    CLUSTER_QUERY(X, cudaOccupancyMaxPotentialClusterSize)

#define OPEN(X, name, parameters, arguments) \
    X(int, name, parameters, arguments, CALLER, NOTHING, opened_device(call, device))
#define LOAD_IMAGE(X, name) \
    X(int, name, (void **handle, const void *image), (handle, image), CALLER, expect_jit(image, NULL), \
      loaded(call, handle, image, NULL, false))
#define LINK_IMAGE(X, name) \
    X(int, name, (void *link, int type, void *image, size_t size, const char *label, unsigned count, int *options, \
                  void **values), \
      (link, type, image, size, label, count, options, values), CALLER, NOTHING, linked(call, type, image, NULL))
#define LINK_FILE(X, name) \
    X(int, name, (void *link, int type, const char *path, unsigned count, int *options, void **values), \
      (link, type, path, count, options, values), CALLER, NOTHING, linked(call, type, NULL, path))
#define UNLOAD(X, name) X(int, name, (void *handle), (handle), CALLER, watch_unload(handle), NOTHING)
#define FIND_VARIABLE(X, name, use) \
    X(int, name, (void *address, void *size, void *handle, const char *symbol), (address, size, handle, symbol), \
      CALLER, NOTHING, looked_up(call, use, handle, symbol, SYMBOL_VARIABLE))
#define DRIVER_LAUNCH(X, name) \
    X(int, name, (void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
                  unsigned block_z, unsigned shared, void *stream, void **values, void **extra), \
      (kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, values, extra), \
      CALLER, NOTHING, LAUNCHED(call, kernel, stream))
#define DRIVER_LAUNCH_COOPERATIVE(X, name) \
    X(int, name, (void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
                  unsigned block_z, unsigned shared, void *stream, void **values), \
      (kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, values), \
      CALLER, NOTHING, LAUNCHED(call, kernel, stream))
#define DRIVER_LAUNCH_EX(X, name) \
    X(int, name, (const struct driver_launch_config *config, void *kernel, void **values, void **extra), \
      (config, kernel, values, extra), CALLER, NOTHING, LAUNCHED(call, kernel, config ? config->stream : NULL))
#define DRIVER_NODE(X, name, parameters, arguments) \
    X(int, name, parameters, arguments, CALLER, NOTHING, added_node(call, kernel_of_node_v2(call, node)))
#define DRIVER_ANY_NODE(X, name, parameters, arguments) \
    X(int, name, parameters, arguments, CALLER, NOTHING, used_graph_node(call, API_DRIVER, node))

#define DRIVER_HOOKS(X) \
    X(int, cuGetProcAddress, (const char *symbol, void **found, int version, uint64_t flags), \
      (symbol, found, version, flags), CALLER, NOTHING, found_entry_point(call, symbol, found)) \
    X(int, cuGetProcAddress_v2, (const char *symbol, void **found, int version, uint64_t flags, int *status), \
      (symbol, found, version, flags, status), CALLER, NOTHING, found_entry_point(call, symbol, found)) \
    X(int, cuGetErrorString, (int error, const char **text), (error, text), CALLER, NOTHING, \
      explained(call, error, text)) \
    X(int, cuGetErrorName, (int error, const char **text), (error, text), CALLER, NOTHING, \
      watch_error_text(error, NULL)) \
    X(int, cuInit, (unsigned flags), (flags), CALLER, NOTHING, initialised(call)) \
    OPEN(X, cuDevicePrimaryCtxRetain, (void **context, int device), (context, device)) \
    OPEN(X, cuCtxCreate, (void **context, unsigned flags, int device), (context, flags, device)) \
    OPEN(X, cuCtxCreate_v2, (void **context, unsigned flags, int device), (context, flags, device)) \
    OPEN(X, cuCtxCreate_v3, (void **context, void *affinities, int count, unsigned flags, int device), \
         (context, affinities, count, flags, device)) \
    OPEN(X, cuCtxCreate_v4, (void **context, void *settings, unsigned flags, int device), \
         (context, settings, flags, device)) \
    \
    X(int, cuModuleLoad, (void **handle, const char *path), (handle, path), CALLER, NOTHING, \
      loaded(call, handle, NULL, path, false)) \
    LOAD_IMAGE(X, cuModuleLoadData) \
    LOAD_IMAGE(X, cuModuleLoadFatBinary) \
    X(int, cuModuleLoadDataEx, (void **handle, const void *image, unsigned count, int *options, void **values), \
      (handle, image, count, options, values), \
      CALLER, expect_jit(image, NULL), loaded(call, handle, image, NULL, false)) \
    X(int, cuLibraryLoadData, \
      (void **handle, const void *image, int *jit, void **jit_values, unsigned jit_count, int *options, void **values, \
       unsigned count), \
      (handle, image, jit, jit_values, jit_count, options, values, count), \
      CALLER, expect_jit(image, NULL), loaded(call, handle, image, NULL, is_preserved(call, options, values, count))) \
    X(int, cuLibraryLoadFromFile, \
      (void **handle, const char *path, int *jit, void **jit_values, unsigned jit_count, int *options, void **values, \
       unsigned count), \
      (handle, path, jit, jit_values, jit_count, options, values, count), \
      CALLER, NOTHING, loaded(call, handle, NULL, path, false)) \
    LINK_IMAGE(X, cuLinkAddData) \
    LINK_IMAGE(X, cuLinkAddData_v2) \
    LINK_FILE(X, cuLinkAddFile) \
    LINK_FILE(X, cuLinkAddFile_v2) \
    UNLOAD(X, cuModuleUnload) \
    UNLOAD(X, cuLibraryUnload) \
    \
    X(int, cuLibraryGetModule, (void **module, void *library), (module, library), CALLER, expect_jit(NULL, library), \
      derived(call, module, library, NULL, false)) \
    X(int, cuLibraryGetKernel, (void **kernel, void *library, const char *symbol), (kernel, library, symbol), \
      CALLER, expect_jit(NULL, library), derived(call, kernel, library, symbol, true)) \
    X(int, cuModuleGetFunction, (void **function, void *module, const char *symbol), (function, module, symbol), \
      CALLER, expect_jit(NULL, module), derived(call, function, module, symbol, false)) \
    FIND_VARIABLE(X, cuModuleGetGlobal_v2, USE_LOOKUP) \
    FIND_VARIABLE(X, cuLibraryGetGlobal, USE_LOOKUP) \
    FIND_VARIABLE(X, cuLibraryGetManaged, USE_MANAGED) \
    X(int, cuKernelGetFunction, (void **function, void *kernel), (function, kernel), CALLER, expect_jit(NULL, kernel), \
      derived(call, function, kernel, NULL, false)) \
    DRIVER(X, cuKernelGetAttribute, USE_QUERY, (int *answer, int attribute, void *kernel, int device), \
           (answer, attribute, kernel, device), kernel) \
    DRIVER(X, cuKernelSetAttribute, USE_QUERY, (int attribute, int value, void *kernel, int device), \
           (attribute, value, kernel, device), kernel) \
    \
    DRIVER_LAUNCH(X, cuLaunchKernel) \
    DRIVER_LAUNCH(X, cuLaunchKernel_ptsz) \
    DRIVER_LAUNCH_EX(X, cuLaunchKernelEx) \
    DRIVER_LAUNCH_EX(X, cuLaunchKernelEx_ptsz) \
    DRIVER_LAUNCH_COOPERATIVE(X, cuLaunchCooperativeKernel) \
    DRIVER_LAUNCH_COOPERATIVE(X, cuLaunchCooperativeKernel_ptsz) \
    X(int, cuGraphAddKernelNode, \
      (void **added, void *graph, const void *after, size_t count, const struct kernel_node *node), \
      (added, graph, after, count, node), CALLER, NOTHING, added_node(call, kernel_of_node(node))) \
    DRIVER_NODE(X, cuGraphAddKernelNode_v2, \
                (void **added, void *graph, const void *after, size_t count, const struct kernel_node_v2 *node), \
                (added, graph, after, count, node)) \
    DRIVER_NODE(X, cuGraphKernelNodeSetParams_v2, (void *changed, const struct kernel_node_v2 *node), (changed, node)) \
    DRIVER_NODE(X, cuGraphExecKernelNodeSetParams_v2, (void *graph, void *changed, const struct kernel_node_v2 *node), \
                (graph, changed, node)) \
    DRIVER_ANY_NODE(X, cuGraphAddNode, (void **added, void *graph, const void *after, size_t count, void *node), \
                    (added, graph, after, count, node)) \
    DRIVER_ANY_NODE(X, cuGraphAddNode_v2, \
                    (void **added, void *graph, const void *after, const void *edges, size_t count, void *node), \
                    (added, graph, after, edges, count, node)) \
    DRIVER_ANY_NODE(X, cuGraphAddNode_v3, \
                    (void **added, void *graph, const void *after, const void *edges, size_t count, void *node), \
                    (added, graph, after, edges, count, node)) \
    DRIVER_ANY_NODE(X, cuGraphNodeSetParams, (void *changed, void *node), (changed, node)) \
    DRIVER_ANY_NODE(X, cuGraphNodeSetParams_v2, (void *changed, void *node), (changed, node)) \
    DRIVER_ANY_NODE(X, cuGraphExecNodeSetParams, (void *graph, void *changed, void *node), (graph, changed, node))

#define COMPILE(X, name, kind) \
    X(int, name, (void *program, int count, const char *const *options), (program, count, options), CALLER, NOTHING, \
      compiled(call, kind, program, options, count))
#define COMPILER_LOG(X, name) \
    X(int, name##Size, (void *program, size_t *size), (program, size), CALLER, NOTHING, \
      sized_log(call, program, size)) \
    X(int, name, (void *program, char *log), (program, log), CALLER, NOTHING, read_log(call, program, log))

/* nvJitLink's header turns each call into one of a name that has the header's release. */
#define JIT_LINK(X, before, after) \
    X(int, before##nvJitLinkCreate##after, (void **link, unsigned count, const char *const *options), \
      (link, count, options), CALLER, NOTHING, created_link(call, link, options, count)) \
    X(int, before##nvJitLinkAddData##after, (void *link, int type, const void *data, size_t size, const char *label), \
      (link, type, data, size, label), CALLER, NOTHING, used_link(call, link, false)) \
    X(int, before##nvJitLinkAddFile##after, (void *link, int type, const char *path), (link, type, path), CALLER, \
      NOTHING, used_link(call, link, false)) \
    X(int, before##nvJitLinkComplete##after, (void *link), (link), CALLER, NOTHING, used_link(call, link, true))

#define COMPILER_HOOKS(X) \
    COMPILE(X, nvrtcCompileProgram, COMPILER_NVRTC) \
    COMPILER_LOG(X, nvrtcGetProgramLog) \
    COMPILE(X, nvvmCompileProgram, COMPILER_NVVM) \
    COMPILE(X, nvvmVerifyProgram, COMPILER_NVVM) \
    COMPILER_LOG(X, nvvmGetProgramLog) \
    JIT_LINK(X, , ) \
    JIT_LINK(X, __, _12_0) JIT_LINK(X, __, _12_1) JIT_LINK(X, __, _12_2) JIT_LINK(X, __, _12_3) JIT_LINK(X, __, _12_4) \
    JIT_LINK(X, __, _12_5) JIT_LINK(X, __, _12_6) JIT_LINK(X, __, _12_7) JIT_LINK(X, __, _12_8) JIT_LINK(X, __, _12_9) \
    JIT_LINK(X, __, _13_0) JIT_LINK(X, __, _13_1) JIT_LINK(X, __, _13_2) JIT_LINK(X, __, _13_3) JIT_LINK(X, __, _13_4) \
    JIT_LINK(X, __, _13_5)

#define HOOKS(X) RUNTIME_HOOKS(X) COMPILER_HOOKS(X) DRIVER_HOOKS(X)

/* clang-format on */

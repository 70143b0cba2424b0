// Reaches a kernel or variable by one of the runtime's routes, twice, and prints all that a program can observe.
// usage: runtime_routes ROUTE [GPU]...
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

__device__ int table[4];

// The kernels `first` and `last` surround `wanted`, so that a test fails if the shim names a neighbouring kernel.
__global__ void first(int *out)
{
    *out = table[0];
}

template <class T> __global__ void wanted(T *out)
{
    *out = 2;
}

__global__ void last(int *out)
{
    *out = 3;
}

#ifdef MANAGED
__managed__ int shared_with_host;
#endif

static float *buffer;
static void *arguments[] = {&buffer};
static void *const kernel = reinterpret_cast<void *>(wanted<float>);

static cudaError_t chevrons()
{
    wanted<<<1, 1>>>(buffer);
    return cudaPeekAtLastError();
}

static cudaError_t launch()
{
    return cudaLaunchKernel(kernel, 1, 1, arguments, 0, nullptr);
}

#if CUDART_VERSION >= 11080
// Weak, because runtime 10.2 does not have this function.
asm(".weak cudaLaunchKernelExC");

static cudaError_t extended()
{
    cudaLaunchConfig_t config = {};
    config.gridDim = config.blockDim = 1;
    return cudaLaunchKernelExC(&config, kernel, arguments);
}
#endif

static cudaError_t cooperative()
{
    return cudaLaunchCooperativeKernel(kernel, 1, 1, arguments, 0, nullptr);
}

static cudaError_t graph_node()
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphCreate(&graph, 0);
    cudaKernelNodeParams parameters = {kernel, 1, 1, 0, arguments, nullptr};
    return cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
}

#if CUDART_VERSION >= 12020
static cudaError_t generic_node()
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphCreate(&graph, 0);
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeKernel};
    parameters.kernel.func = kernel;
    parameters.kernel.gridDim = parameters.kernel.blockDim = 1;
    parameters.kernel.kernelParams = arguments;
#if CUDART_VERSION >= 13000
    return cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters);
#else
    return cudaGraphAddNode(&node, graph, nullptr, 0, &parameters);
#endif
}
#endif

static cudaError_t capture()
{
    cudaStream_t stream;
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    wanted<<<1, 1, 0, stream>>>(buffer);
    cudaError_t result = cudaPeekAtLastError();
    cudaStreamIsCapturing(stream, &status);
    printf("capture status %d, end %d\n", status, cudaStreamEndCapture(stream, &graph));
    return result;
}

static cudaError_t symbol()
{
    int values[4] = {};
    return cudaMemcpyToSymbol(table, values, sizeof values);
}

static cudaError_t attributes()
{
    cudaFuncAttributes found;
    return cudaFuncGetAttributes(&found, kernel);
}

static cudaError_t occupancy()
{
    int blocks;
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 32, 0);
}

// Misuses the API in ways that return the same error codes as missing device code does.
static cudaError_t misuse()
{
    int values[64] = {};
    cudaError_t too_large = cudaMemcpyToSymbol(table, values, sizeof values);
    cudaError_t no_variable = cudaMemcpyToSymbol(static_cast<void *>(values), values, 1);
    cudaError_t no_kernel = cudaLaunchKernel(reinterpret_cast<void *>(misuse), 1, 1, arguments, 0, nullptr);
    printf("misuse: %d %d %d\n", too_large, no_variable, no_kernel);
    return no_kernel;
}

static cudaError_t unused()
{
    return cudaSuccess;
}

static const struct {
    const char *name;
    cudaError_t (*take)();
} routes[] = {
    {"chevrons", chevrons},
    {"launch", launch},
    {"cooperative", cooperative},
    {"graph-node", graph_node},
    {"capture", capture},
    {"symbol", symbol},
    {"attributes", attributes},
    {"occupancy", occupancy},
    {"misuse", misuse},
    {"unused", unused},
#if CUDART_VERSION >= 11080
    {"extended", extended},
#endif
#if CUDART_VERSION >= 12020
    {"generic-node", generic_node},
#endif
};

static int take_twice(cudaError_t (*take)(), int gpu)
{
    cudaError_t result = cudaSetDevice(gpu);
    if (result != cudaSuccess || (result = cudaMalloc(&buffer, sizeof *buffer)) != cudaSuccess) {
        printf("GPU %d did not start: %d, text: %s\n", gpu, result, cudaGetErrorString(result));
        exit(2);
    }
    for (int time = 0; time < 2; time++) {
        errno = EDOM;
        result = take();
        int seen_errno = errno;
        printf("GPU %d: returned %d, pending %d, errno %d\n", gpu, result, cudaGetLastError(), seen_errno);
    }
    if (getenv("PRINT_TEXT"))
        printf("text: %s\n", cudaGetErrorString(result));
    return result != cudaSuccess;
}

int main(int argc, char **argv)
{
    for (const auto &route : routes) {
        if (argc < 2 || strcmp(argv[1], route.name) != 0)
            continue;
        int status = take_twice(route.take, argc > 2 ? atoi(argv[2]) : 0);
        for (int i = 3; i < argc; i++)
            status |= take_twice(route.take, atoi(argv[i]));
        return status;
    }
    return 2;
}

// Uses kernels that are stubs wherever HAS_BODY is false, and prints the error that each leads to.
// usage: stubs ROUTE STEP...   A step is a kernel's name, "reset", or the number of the GPU to go on with.
#undef NDEBUG
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifndef HAS_BODY
#define HAS_BODY __CUDA_ARCH__ >= 800
#endif
#if HAS_BODY
#define OR_ELSE(stub) out[threadIdx.x] = 1
#else
#define OR_ELSE(stub) stub
#endif

#ifdef PADDING
__device__ char padding[PADDING] = {1};
#endif

extern "C" __global__ void empty(int *out)
{
    OR_ELSE();
}

extern "C" __global__ void prints(int *out)
{
    OR_ELSE(printf("not built for thread %d\n", blockIdx.x * blockDim.x + threadIdx.x));
}

extern "C" __global__ void traps(int *out)
{
    __syncwarp();
    __syncthreads();
    OR_ELSE(__trap());
}

extern "C" __global__ void asserts(int *out)
{
    OR_ELSE(assert(false));
}

extern "C" __global__ void always_traps(int *)
{
    __trap();
}

// The rest are healthy on every GPU.

extern "C" __global__ void always_empty(int *)
{
}

extern "C" __global__ void always_prints(int *out)
{
    printf("thread %d has %p\n", threadIdx.x, out);
}

extern "C" __global__ void frees(int *out)
{
    OR_ELSE(free(out));
}

extern "C" __global__ void checks(int *out)
{
    OR_ELSE(assert(out));
}

extern "C" __global__ void may_trap(int *out)
{
    OR_ELSE(if (!out) __trap());
}

extern "C" __global__ void waits(int *)
{
#if HAS_BODY
    for (long long start = clock64(); clock64() < start + 100;)
        continue;
#endif
}

__device__ __noinline__ void helper(int *out)
{
    *out = 2;
}

extern "C" __global__ void delegates(int *out)
{
    OR_ELSE((printf("the slow way\n"), helper(out)));
}

#define KERNEL(name) \
    {                \
#name, name  \
    }
static const struct {
    const char *name;
    void (*function)(int *);
} kernels[] = {KERNEL(empty),        KERNEL(prints),       KERNEL(traps),         KERNEL(asserts),
               KERNEL(always_traps), KERNEL(always_empty), KERNEL(always_prints), KERNEL(frees),
               KERNEL(checks),       KERNEL(may_trap),     KERNEL(waits),         KERNEL(delegates)};

static void run_graph(cudaGraph_t graph)
{
    cudaGraphExec_t ready;
    size_t nodes = 0;
    cudaGraphGetNodes(graph, nullptr, &nodes);
    if (nodes != 1 || cudaGraphInstantiate(&ready, graph, nullptr, nullptr, 0))
        exit(3);
    cudaGraphLaunch(ready, nullptr);
}

static void use(const char *route, void (*kernel)(int *))
{
    int *out = nullptr;
    void *values[] = {&out}, *function = reinterpret_cast<void *>(kernel);
    cudaGraph_t graph;
    cudaMalloc(&out, 128);
    if (strcmp(route, "query") == 0) {
        cudaFuncAttributes attributes;
        cudaFuncGetAttributes(&attributes, function);
    } else if (strcmp(route, "refused") == 0) {
        kernel<<<1, 4096>>>(out);
    } else if (strcmp(route, "pending") == 0) {
        cudaSetDevice(99);
        kernel<<<1, 1>>>(out);
        printf("pending %d\n", cudaGetLastError());
    } else if (strcmp(route, "cooperative") == 0) {
        cudaLaunchCooperativeKernel(function, 1, 1, values);
#if CUDART_VERSION >= 11080
    } else if (strcmp(route, "extended") == 0) {
        cudaLaunchConfig_t config = {1, 1};
        cudaLaunchKernelExC(&config, function, values);
#endif
    } else if (strcmp(route, "capture") == 0) {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        kernel<<<1, 1, 0, stream>>>(out);
        if (cudaStreamEndCapture(stream, &graph))
            exit(3);
        run_graph(graph);
    } else if (strcmp(route, "graph-node") == 0) {
        cudaGraphNode_t node;
        cudaKernelNodeParams parameters = {function, 1, 1, 0, values};
        cudaGraphCreate(&graph, 0);
        cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
        run_graph(graph);
    } else {
        kernel<<<1, 1>>>(out);
    }
}

int main(int argc, char **argv)
{
    if (cudaFree(nullptr))
        return 2;
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "reset") == 0)
            cudaDeviceReset();
        if (*argv[i] <= '9')
            cudaSetDevice(*argv[i] - '0');
        for (const auto &kernel : kernels) {
            if (strcmp(argv[i], kernel.name) != 0)
                continue;
            use(argv[1], kernel.function);
            cudaError_t error = cudaDeviceSynchronize();
            printf("%d: %s\n", error, cudaGetErrorString(error));
        }
    }
}

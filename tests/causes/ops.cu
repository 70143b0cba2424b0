/* A library that launches one kernel. With BF16, the kernel is omitted from images for GPUs that lack the type.
 * With STUB, it only traps there. */
#ifdef BF16
struct __nv_bfloat16;
typedef __nv_bfloat16 element;
#else
typedef float element;
#endif

#if !defined(BF16) || !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
__global__ void scale(element *out)
{
#if defined(STUB) && __CUDA_ARCH__ >= 800
    *out = 1;
#elif defined(STUB)
    __trap();
#endif
}

extern "C" int run(void)
{
    scale<<<1, 1>>>(nullptr);
#ifdef STUB
    cudaDeviceSynchronize();
#endif
    return cudaGetLastError();
}
#endif

__global__ void fill(int *)
{
}

/* Launches a kernel, asks about it or only starts CUDA, and never checks whether that worked. */
#ifdef MANAGED
__managed__ int filled;
#endif

__global__ void fill()
{
#ifdef MANAGED
    filled = 1;
#endif
}

int main()
{
#ifdef ONLY_ASK
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, fill);
#elif defined(ONLY_START)
    cudaFree(nullptr);
#elif defined(BY_ADDRESS)
    cudaLaunchKernel((void *)fill, 1, 1, nullptr, 0, nullptr);
#else
    fill<<<1, 1>>>();
#endif
    return 0;
}

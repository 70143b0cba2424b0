/* Launches a kernel or asks about it, and never checks whether that worked. */
__global__ void fill()
{
}

int main()
{
#ifdef ONLY_ASK
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, fill);
#else
    fill<<<1, 1>>>();
#endif
    return 0;
}

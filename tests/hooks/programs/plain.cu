// For loading through the driver API. Programs pass a null pointer, and a real GPU must not write to it.
extern "C" __global__ void plain(int *out)
{
    if (out)
        *out = 1;
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void hopper_only(int *out)
{
    if (out)
        *out = 2;
}
#endif

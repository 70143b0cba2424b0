// For loading through the driver API.
extern "C" __global__ void plain(int *out)
{
    *out = 1;
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void hopper_only(int *out)
{
    *out = 2;
}
#endif

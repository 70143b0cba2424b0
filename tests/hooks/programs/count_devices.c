/* A library that calls the runtime and has no device code. */
int cudaGetDeviceCount(int *count);

int count(void)
{
    int devices;
    return cudaGetDeviceCount(&devices);
}

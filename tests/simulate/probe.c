/* Prints the driver's CUDA version and each GPU. Given a module file, also prints the result of loading it. */
#include <cuda.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int version = 0, count = 0, status = 0;
    CUresult started = cuInit(0);
    if (started != CUDA_SUCCESS) {
        printf("cuInit: %d\n", started);
        return 2;
    }
    cuDriverGetVersion(&version);
    cuDeviceGetCount(&count);
    printf("CUDA %d.%d\n", version / 1000, version % 1000 / 10);
    for (CUdevice device = 0; device < count; device++) {
        int major = 0, minor = 0;
        char name[128];
        cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
        cuDeviceGetName(name, sizeof name, device);
        printf("%d.%d %s", major, minor, name);
        if (argc > 1) {
            CUcontext context;
            CUmodule module;
            if (cuDevicePrimaryCtxRetain(&context, device) != CUDA_SUCCESS || cuCtxSetCurrent(context) != CUDA_SUCCESS)
                return 2;
            CUresult loaded = cuModuleLoad(&module, argv[1]);
            printf(": %d", loaded);
            status |= loaded != CUDA_SUCCESS;
        }
        putchar('\n');
    }
    return status;
}

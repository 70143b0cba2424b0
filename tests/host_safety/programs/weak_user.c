/* Uses CUDA if it seems to be there. */
#include <stdio.h>

__attribute__((weak)) int cuModuleLoadData(void *module, const void *image);
__attribute__((weak)) const char *cudaGetErrorString(int error);

int main(void)
{
    void *module;
    if (cuModuleLoadData && cudaGetErrorString)
        printf("%d %s\n", cuModuleLoadData(&module, ""), cudaGetErrorString(3));
    return 0;
}

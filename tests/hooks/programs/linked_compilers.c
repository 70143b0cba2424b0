/* Calls NVRTC or nvJitLink as a linked program does, by the names that their headers give.
 * usage: linked_compilers nvrtc|nvjitlink -arch=ARCH */
#include <cuda.h>
#include <stdio.h>
#include <string.h>

int nvrtcCreateProgram(void **program, const char *source, const char *name, int count, void *headers, void *names);
int nvrtcCompileProgram(void *program, int count, char **options);
int __nvJitLinkCreate_12_8(void **link, unsigned count, char **options);
int __nvJitLinkAddData_12_8(void *link, int type, const void *data, size_t size, const char *name);

int main(int argc, char **argv)
{
    static const char ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n";
    void *handle;
    if (argc != 3 || cuInit(0))
        return 2;
    int nvrtc = strcmp(argv[1], "nvrtc") == 0;
    if (nvrtc ? nvrtcCreateProgram(&handle, "", "k.cu", 0, NULL, NULL) : __nvJitLinkCreate_12_8(&handle, 1, argv + 2))
        return 2;
    int error =
        nvrtc ? nvrtcCompileProgram(handle, 1, argv + 2) : __nvJitLinkAddData_12_8(handle, 2, ptx, sizeof ptx, "k");
    printf("%d\n", error);
    return error != 0;
}

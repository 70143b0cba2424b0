/* Prints what the driver's two cuGetProcAddress functions return, and which pointers are outside the driver. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char *place_of(void *function)
{
    Dl_info info;
    if (!function || !dladdr(function, &info))
        return "none";
    return strstr(info.dli_fname, "libcuda.so") ? "driver" : "wrapped";
}

int main(int argc, char **argv)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUresult (*old_get)(const char *, void **, int, cuuint64_t) = dlsym(driver, "cuGetProcAddress");
    __typeof__(cuGetProcAddress) *get = dlsym(driver, "cuGetProcAddress_v2");
    const int versions[] = {2000, 4000, 7000, 11030, 12000, 12030, 13000};
    void *seen[64];
    for (int i = 1; i < argc; i++) {
        int count = 0;
        for (size_t v = 0; v < sizeof versions / sizeof *versions; v++) {
            for (cuuint64_t flags = 0; flags <= 2; flags++) {
                void *found = NULL, *old_found = NULL;
                CUdriverProcAddressQueryResult status = 77;
                CUresult result = get(argv[i], &found, versions[v], flags, &status);
                CUresult old_result = old_get(argv[i], &old_found, versions[v], flags);
                int first = 0;
                for (seen[count++] = found; seen[first] != found;)
                    first++;
                printf("%s %d %d: %d %d %d, same as answer %d, agree %d: %s\n", argv[i], versions[v], (int)flags,
                       result, status, old_result, first, found == old_found, place_of(found));
            }
        }
    }
    return 0;
}

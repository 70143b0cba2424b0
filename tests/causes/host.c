/* Opens the library that it is given, and prints the CUDA error that its run() returns. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    int (*run)(void) = dlsym(library, "run");
    printf("%d\n", run());
    return 0;
}

/* Loads the first SIZE bytes of an image, placed so that the next byte is unreadable, and prints the result.
 * usage: page_end module|library IMAGE SIZE */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ROOM = 1 << 20
};

int main(int argc, char **argv)
{
    CUcontext context;
    if (argc != 4 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 2;
    size_t size = strtoul(argv[3], NULL, 10);
    char *end = (char *)mmap(NULL, 2 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + ROOM;
    FILE *file = fopen(argv[2], "rb");
    if (!file || !fread(end - size, 1, size, file) || fclose(file) || mprotect(end, ROOM, PROT_NONE))
        return 2;
    CUmodule module;
    CUlibrary library;
    printf("returned %d\n", strcmp(argv[1], "module") == 0
                                ? cuModuleLoadData(&module, end - size)
                                : cuLibraryLoadData(&library, end - size, NULL, NULL, 0, NULL, NULL, 0));
    return 0;
}

/* Reads freed memory. With OPTIONS, it has default options of its own for ASan. */
#include <stdlib.h>

#ifdef OPTIONS
const char *__asan_default_options(void)
{
    return OPTIONS;
}
#endif

int main(void)
{
    char *volatile memory = malloc(1);
    free(memory);
    return *memory; /* NOLINT(clang-analyzer-unix.Malloc) */
}

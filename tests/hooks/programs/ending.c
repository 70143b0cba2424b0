/* Opens libraries, calls their functions, and ends in some way, with an allocator that by then must not be used.
 * usage: ending exit|_exit|_Exit|abort|assert|vfork|succeed [LIBRARY FUNCTION|-]... */
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_malloc(size_t size);

static _Thread_local int allocator_is_locked;

void *malloc(size_t size)
{
    if (allocator_is_locked)
        __builtin_trap();
    return __libc_malloc(size);
}

int main(int argc, char **argv)
{
    for (int i = 2; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW);
        int (*function)(void) = library ? dlsym(library, argv[i + 1]) : NULL;
        if (!library)
            return 2;
        if (function)
            printf("%s: %d\n", argv[i + 1], function());
    }
    fflush(stdout);
    const char *how = argv[1];
    assert(strcmp(how, "assert") != 0);
    if (strcmp(how, "vfork") == 0) {
        if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
            _exit(127);
        wait(NULL);
        return 0;
    }
    if (strcmp(how, "exit") == 0 || strcmp(how, "succeed") == 0)
        return how[0] == 'e';
    allocator_is_locked = 1;
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "_Exit") == 0)
        _Exit(1);
    _exit(1);
}

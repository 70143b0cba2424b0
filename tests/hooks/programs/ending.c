/* Opens libraries, calls their functions, and ends in some way, with an allocator that by then must not be used.
 * usage: ending exit|_exit|_Exit|abort|assert|vfork|succeed|race [LIBRARY FUNCTION|-]... */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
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

static volatile sig_atomic_t aborting;
static int (*next_open)(const char *path, int flags, ...);

/* The shim opens its first file only when it has begun to explain the abort. */
int open(const char *path, int flags, ...)
{
    if (!next_open)
        next_open = dlsym(RTLD_NEXT, "open");
    if (aborting == 1) {
        aborting = 2;
        usleep(200000);
    }
    return next_open(path, flags, 0666);
}

static void *abort_now(void *unused)
{
    aborting = 1;
    abort();
    return unused;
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
    if (strcmp(how, "race") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, abort_now, NULL);
        while (aborting != 2)
            usleep(1000);
        return 0;
    }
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

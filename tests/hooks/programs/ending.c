/* Opens libraries, calls their functions, and ends in some way, with an allocator that by then must not be used.
 * usage: ending exit|_exit|_Exit|abort|assert|vfork|succeed|race|signal [LIBRARY FUNCTION|close|-]... */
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

static volatile sig_atomic_t exiting, interrupts_driver;

/* The shim opens its first file only when it has begun to explain the exit. */
int open(const char *path, int flags, ...)
{
    static int (*next_open)(const char *path, int flags, ...);
    if (!next_open)
        next_open = dlsym(RTLD_NEXT, "open");
    if (exiting == 1) {
        exiting = 2;
        usleep(200000);
    }
    return next_open(path, flags, 0666);
}

/* The driver opens this file early in cuInit, while it holds its own lock. */
FILE *fopen(const char *filename, const char *modes)
{
    FILE *(*next_fopen)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    if (interrupts_driver && strcmp(filename, "/proc/cpuinfo") == 0)
        raise(SIGINT);
    return next_fopen(filename, modes);
}

static void exit_at_signal(int number)
{
    exit(128 + number); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

static void *fail_now(void *unused)
{
    exiting = 1;
    exit(1);
    return unused;
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    signal(SIGINT, exit_at_signal);
    interrupts_driver = strcmp(how, "signal") == 0;
    for (int i = 2; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW);
        int (*function)(void) = library ? dlsym(library, argv[i + 1]) : NULL;
        if (!library)
            return 2;
        if (function)
            printf("%s: %d\n", argv[i + 1], function());
        /* The library was opened for an earlier call too. */
        for (int opened = 2; opened && strcmp(argv[i + 1], "close") == 0; opened--)
            dlclose(library);
    }
    fflush(stdout);
    getppid(); /* marks the start of the ending in a trace */
    assert(strcmp(how, "assert") != 0);
    if (strcmp(how, "race") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, fail_now, NULL);
        while (exiting != 2)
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

/* The wrappers of the libc functions that end a process without its exit handlers. A handler for SIGABRT would be
 * visible to the program, and installing it is a system call. */
#include "diagnose/ending.h"
#include "hooks/next.h"
#include "hooks/wrappers.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STATUS_OF_ABORT = 128 + SIGABRT
};

EXPORT void abort(void)
{
    watch_sudden_end(STATUS_OF_ABORT);
    NEXT(abort)();
    __builtin_unreachable();
}

/* A failed assert reaches libc's abort without our wrapper. */
EXPORT _Noreturn void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function);

void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    watch_sudden_end(STATUS_OF_ABORT);
    NEXT(__assert_fail)(assertion, file, line, function);
    __builtin_unreachable();
}

EXPORT void _exit(int status)
{
    watch_sudden_end(status);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    watch_sudden_end(status);
    NEXT(_Exit)(status);
    __builtin_unreachable();
}

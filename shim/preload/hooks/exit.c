/* The wrappers of the libc functions that end a process without its exit handlers. A handler for SIGABRT would be
 * visible to the program, and installing it is a system call. */
#include "ending/ending.h"
#include "hooks/next.h"
#include "hooks/wrappers.h"

#include <stdlib.h>
#include <unistd.h>

EXPORT void abort(void)
{
    watch_sudden_failure();
    NEXT(abort)();
    __builtin_unreachable();
}

/* A failed assert reaches libc's abort without our wrapper. */
EXPORT _Noreturn void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function);

void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    watch_sudden_failure();
    NEXT(__assert_fail)(assertion, file, line, function);
    __builtin_unreachable();
}

EXPORT void _exit(int status)
{
    if (status & 0xff)
        watch_sudden_failure();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    if (status & 0xff)
        watch_sudden_failure();
    NEXT(_Exit)(status);
    __builtin_unreachable();
}

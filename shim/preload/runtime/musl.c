/* Private copies of glibc functions that our static libraries import and musl lacks. A preload is inherited by every
 * child, and one missing import would make an Alpine program exit with 127. */
#undef _FORTIFY_SOURCE
#include "loaded/objects.h"

#include <errno.h>
#include <float.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define PRIVATE __attribute__((visibility("hidden"), used))

/* The symbols are named with __asm__, because the compiler and glibc's headers already declare those names
 * specially. */
PRIVATE __attribute__((format(printf, 5, 0))) int checked_vsnprintf(char *to, size_t size, int flag, size_t room,
                                                                    const char *format,
                                                                    va_list args) __asm__("__vsnprintf_chk");
PRIVATE __attribute__((format(printf, 5, 6))) int checked_snprintf(char *to, size_t size, int flag, size_t room,
                                                                   const char *format, ...) __asm__("__snprintf_chk");
PRIVATE __attribute__((format(printf, 4, 5))) int checked_sprintf(char *to, int flag, size_t room, const char *format,
                                                                  ...) __asm__("__sprintf_chk");

static size_t within(size_t size, size_t room)
{
    if (size > room)
        abort();
    return size;
}

#define CHECKED(name, value_type)                                                                                  \
    PRIVATE void *checked_##name(void *to, value_type value, size_t size, size_t room) __asm__("__" #name "_chk"); \
    void *checked_##name(void *to, value_type value, size_t size, size_t room)                                     \
    {                                                                                                              \
        return name(to, value, within(size, room));                                                                \
    }

CHECKED(memcpy, const void *)
CHECKED(memmove, const void *)
CHECKED(memset, int)
CHECKED(strncpy, const char *)

int checked_vsnprintf(char *to, size_t size, int flag, size_t room, const char *format, va_list args)
{
    (void)flag;
    return vsnprintf(to, within(size, room), format, args);
}

int checked_snprintf(char *to, size_t size, int flag, size_t room, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = checked_vsnprintf(to, size, flag, room, format, args);
    va_end(args);
    return length;
}

int checked_sprintf(char *to, int flag, size_t room, const char *format, ...)
{
    (void)flag;
    va_list args;
    va_start(args, format);
    int length = vsnprintf(to, room < INT_MAX ? room : INT_MAX, format, args);
    va_end(args);
    within((size_t)length + 1, room);
    return length;
}

/* What isnan and isinf become under the headers of glibc before 2.23. */
PRIVATE int is_nan(double value) __asm__("__isnan");
PRIVATE int is_infinite(double value) __asm__("__isinf");

int is_nan(double value)
{
    return value != value;
}

int is_infinite(double value)
{
    return (value > DBL_MAX) - (value < -DBL_MAX);
}

/* glibc's pthread_atfork is a static stub that imports __register_atfork. The shim is never unloaded, so it passes NULL
 * as the owner of its handlers. */
typedef void fork_handler(void);
__attribute__((weak)) int glibc_at_fork(fork_handler *prepare, fork_handler *parent, fork_handler *child,
                                        void *owner) __asm__("__register_atfork");
PRIVATE int at_fork(fork_handler *prepare, fork_handler *parent, fork_handler *child) __asm__("pthread_atfork");

int at_fork(fork_handler *prepare, fork_handler *parent, fork_handler *child)
{
    if (glibc_at_fork)
        return glibc_at_fork(prepare, parent, child, NULL);
    __typeof__(at_fork) *of_musl = objects_symbol("pthread_atfork");
    return of_musl ? of_musl(prepare, parent, child) : ENOSYS;
}

/* Debian's static jansson refers to stdin in a way that links only into a program. The shim never reads JSON from
 * stdin, so that reference is redirected here. */
PRIVATE FILE *const __wrap_stdin = NULL;

#ifdef __aarch64__
/* glibc keeps the stack protector's guard in its loader, which musl cannot load. This replacement varies with the
 * shim's load address. */
PRIVATE const void *const __stack_chk_guard = &__stack_chk_guard;

/* libgcc asks through this name which atomic instructions the processor has. */
PRIVATE unsigned long auxiliary_value(unsigned long type) __asm__("__getauxval");

unsigned long auxiliary_value(unsigned long type)
{
    return getauxval(type);
}
#endif

/* Preloaded under qemu-user, which lacks the NUMA system calls, so that NVIDIA's driver starts there. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

static long system_call(long number, const long arguments[6])
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = arguments[0], x1 __asm__("x1") = arguments[1], x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3], x4 __asm__("x4") = arguments[4], x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#else
    (void)number;
    (void)arguments;
    return -ENOSYS;
#endif
}

static long default_policy(int *mode, unsigned char *nodes, unsigned long node_limit)
{
    if (mode)
        *mode = 0;
    if (nodes)
        memset(nodes, 0, node_limit / 8);
    return 0;
}

long syscall(long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);

    if (number == SYS_get_mempolicy)
        return default_policy((int *)arguments[0], (unsigned char *)arguments[1], (unsigned long)arguments[2]);
    if (number == SYS_set_mempolicy || number == SYS_mbind)
        return 0;
    long result = system_call(number, arguments);
    if (result < 0 && result > -4096) {
        errno = (int)-result;
        return -1;
    }
    return result;
}

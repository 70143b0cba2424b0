/* A preloaded library that defines one function of libc, and does not pass its calls on to the next library. */
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef TAKE_ACCESS
int access(const char *name, int type)
{
    return strcmp(name, "/absent") == 0 ? 0 : (int)syscall(SYS_access, name, type);
}
#else
int ioctl(int fd, unsigned long request, ...)
{
    va_list args;
    va_start(args, request);
    void *argument = va_arg(args, void *);
    va_end(args);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}
#endif

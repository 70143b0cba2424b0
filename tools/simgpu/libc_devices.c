/* The wrappers that open, use and close simulated files. */
#include "wrap.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ---- opening and closing ---- */

static int open_ours(const struct path *path, const char *name, int flags)
{
    start();
    lock();
    int fd = file_open(path, flags);
    trace(TRACE_CALLS, "open %s%s", name, fd < 0 ? ": absent" : "");
    unlock();
    if (fd >= 0 && path->device.node == NODE_CONTROL)
        warn_if_bypassed(fd);
    return fd;
}

static mode_t mode_argument(int flags, va_list args)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, mode_t) : 0;
}

#define OPEN_OR(directory, forward)                \
    struct path path = path_find(directory, name); \
    return path.kind == PATH_FOREIGN ? (forward) : open_ours(&path, name, flags)

#define WITH_MODE                             \
    va_list args;                             \
    va_start(args, flags);                    \
    mode_t mode = mode_argument(flags, args); \
    va_end(args)

/* The forms that end in _2 are those of programs built with _FORTIFY_SOURCE. */
#define WRAP_OPEN(suffix)                                                                                  \
    WRAP(int, open##suffix, const char *name, int flags, ...)                                              \
    {                                                                                                      \
        WITH_MODE;                                                                                         \
        OPEN_OR(AT_FDCWD, HAS_NEXT(open##suffix) ? NEXT(open##suffix)(name, flags, mode)                   \
                                                 : (int)syscall(SYS_openat, AT_FDCWD, name, flags, mode)); \
    }                                                                                                      \
    WRAP(int, openat##suffix, int directory, const char *name, int flags, ...)                             \
    {                                                                                                      \
        WITH_MODE;                                                                                         \
        OPEN_OR(directory, NEXT(openat##suffix)(directory, name, flags, mode));                            \
    }                                                                                                      \
    WRAP(int, __open##suffix##_2, const char *name, int flags)                                             \
    {                                                                                                      \
        OPEN_OR(AT_FDCWD, NEXT(__open##suffix##_2)(name, flags));                                          \
    }                                                                                                      \
    WRAP(int, __openat##suffix##_2, int directory, const char *name, int flags)                            \
    {                                                                                                      \
        OPEN_OR(directory, NEXT(__openat##suffix##_2)(directory, name, flags));                            \
    }                                                                                                      \
    WRAP(FILE *, fopen##suffix, const char *name, const char *modes)                                       \
    {                                                                                                      \
        struct path path = path_find(AT_FDCWD, name);                                                      \
        if (path.kind == PATH_FOREIGN)                                                                     \
            return NEXT(fopen##suffix)(name, modes);                                                       \
        int fd = open_ours(&path, name, O_CLOEXEC);                                                        \
        return fd < 0 ? NULL : fdopen(fd, modes);                                                          \
    }

WRAP_OPEN()
WRAP_OPEN(64)

static void forget(int fd)
{
    if (file_of(fd) && !in_vfork_child()) {
        lock();
        file_forget(fd);
        unlock();
    }
}

WRAP(int, close, int fd)
{
    forget(fd);
    return HAS_NEXT(close) ? NEXT(close)(fd) : (int)syscall(SYS_close, fd);
}

WRAP(int, fclose, FILE *stream)
{
    int saved = errno; /* fileno sets it for a stream in memory */
    forget(fileno(stream));
    errno = saved;
    return NEXT(fclose)(stream);
}

/* ---- using a device ---- */

WRAP(int, ioctl, int fd, unsigned long request, ...)
{
    va_list args;
    va_start(args, request);
    void *argument = va_arg(args, void *);
    va_end(args);
    struct file *file = file_of(fd);
    if (!file)
        return NEXT(ioctl)(fd, request, argument);
    int error = 0;
    lock();
    if (file->node == NODE_UVM)
        uvm_ioctl(request, argument);
    else
        error = rm_ioctl(file, request, argument);
    unlock();
    channels_start_thread();
    return error ? fail(error) : 0;
}

static void *map_device(struct file *file, void *at, size_t length, int prot, int flags, int fd)
{
    void *result = MAP_FAILED;
    lock();
    if (file->node == NODE_UVM)
        result = uvm_mmap(at, length, prot, flags);
    else if (file->to_map)
        result = memory_mmap(file->to_map, file->to_map_offset, at, length, prot, flags);
    else
        errno = EINVAL;
    trace(TRACE_CALLS, "mmap fd %d, %#zx bytes: %p", fd, length, result);
    unlock();
    return result;
}

#define WRAP_MMAP(name)                                                                          \
    WRAP(void *, name, void *at, size_t length, int prot, int flags, int fd, off_t offset)       \
    {                                                                                            \
        struct file *file = flags & MAP_ANONYMOUS ? NULL : file_of(fd);                          \
        if (file)                                                                                \
            return map_device(file, at, length, prot, flags, fd);                                \
        return (HAS_NEXT(name) ? NEXT(name) : system_mmap)(at, length, prot, flags, fd, offset); \
    }

WRAP_MMAP(mmap)
WRAP_MMAP(mmap64)

/* Polling a device consumes its pending interrupt. */
WRAP(int, poll, struct pollfd *fds, nfds_t count, int timeout)
{
    int ready = NEXT(poll)(fds, count, timeout);
    for (nfds_t i = 0; ready > 0 && i < count; i++) {
        eventfd_t pending;
        if ((fds[i].revents & POLLIN) && file_of(fds[i].fd))
            eventfd_read(fds[i].fd, &pending);
    }
    return ready;
}

/* The wrappers that ask about a path or change it. A question about a simulated file is asked about a real file of the
 * same kind instead. */
#include "wrap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* ---- the forms of stat ---- */

static dev_t number_of_descriptor(int fd)
{
    const struct file *file = file_of(fd);
    return file ? file->number : 0;
}

/* An empty name stands for the descriptor itself. Zero if the file is not a simulated device. */
static dev_t device_number(const struct path *path, int fd, const char *name)
{
    return name && *name ? path->device.number : number_of_descriptor(fd);
}

static int describe(int result, struct stat *status, dev_t number)
{
    if (result == 0 && number) {
        status->st_mode = S_IFCHR | 0666;
        status->st_ino = status->st_rdev = number;
    }
    return result;
}

/* The body of a wrapper with the parameters `name` and `status`. */
#define STAT(directory, call)                                 \
    {                                                         \
        struct path path = path_find(directory, name);        \
        dev_t number = device_number(&path, directory, name); \
        name = path_stand_in(&path, name);                    \
        return describe(call, status, number);                \
    }

#define FSTAT(call)                                              \
    {                                                            \
        return describe(call, status, number_of_descriptor(fd)); \
    }

/* The names with a version are those of programs built for a glibc before 2.33, such as libcuda. */
/* clang-format off */
#define WRAP_STAT(suffix)                                                                                   \
    WRAP(int, stat##suffix, const char *name, struct stat *status)                                          \
        STAT(AT_FDCWD, NEXT(stat##suffix)(name, status))                                                    \
    WRAP(int, lstat##suffix, const char *name, struct stat *status)                                         \
        STAT(AT_FDCWD, NEXT(lstat##suffix)(name, status))                                                   \
    WRAP(int, fstatat##suffix, int at, const char *name, struct stat *status, int flags)                    \
        STAT(at, NEXT(fstatat##suffix)(at, name, status, flags))                                            \
    WRAP(int, fstat##suffix, int fd, struct stat *status)                                                   \
        FSTAT(NEXT(fstat##suffix)(fd, status))                                                              \
    WRAP(int, __xstat##suffix, int version, const char *name, struct stat *status)                          \
        STAT(AT_FDCWD, NEXT(__xstat##suffix)(version, name, status))                                        \
    WRAP(int, __lxstat##suffix, int version, const char *name, struct stat *status)                         \
        STAT(AT_FDCWD, NEXT(__lxstat##suffix)(version, name, status))                                       \
    WRAP(int, __fxstatat##suffix, int version, int at, const char *name, struct stat *status, int flags)    \
        STAT(at, NEXT(__fxstatat##suffix)(version, at, name, status, flags))                                \
    WRAP(int, __fxstat##suffix, int version, int fd, struct stat *status)                                   \
        FSTAT(NEXT(__fxstat##suffix)(version, fd, status))
/* clang-format on */

WRAP_STAT()
WRAP_STAT(64)

/* The start of the kernel's struct statx, which the headers of old systems lack. */
struct statx_start {
    u32 before_mode[7];
    u16 mode;
    u64 inode, sizes_and_times[11];
    u32 device_major, device_minor;
};

WRAP(int, statx, int directory, const char *name, int flags, unsigned mask, struct statx_start *status)
{
    struct path path = path_find(directory, name);
    dev_t number = device_number(&path, directory, name);
    int result = NEXT(statx)(directory, path_stand_in(&path, name), flags, mask, status);
    if (result == 0 && number) {
        status->mode = S_IFCHR | 0666;
        status->inode = number;
        status->device_major = major(number);
        status->device_minor = minor(number);
    }
    return result;
}

/* ---- other questions ---- */

#define WRAP_ACCESS(function)                                  \
    WRAP(int, function, const char *name, int mode)            \
    {                                                          \
        return NEXT(function)(stand_in(AT_FDCWD, name), mode); \
    }

WRAP_ACCESS(access)
WRAP_ACCESS(eaccess)
WRAP_ACCESS(euidaccess)

WRAP(int, faccessat, int directory, const char *name, int mode, int flags)
{
    return NEXT(faccessat)(directory, stand_in(directory, name), mode, flags);
}

/* `ls -l` reads extended attributes. */
#define WRAP_XATTR(prefix)                                                                       \
    WRAP(ssize_t, prefix##getxattr, const char *name, const char *key, void *value, size_t size) \
    {                                                                                            \
        return NEXT(prefix##getxattr)(stand_in(AT_FDCWD, name), key, value, size);               \
    }                                                                                            \
    WRAP(ssize_t, prefix##listxattr, const char *name, char *list, size_t size)                  \
    {                                                                                            \
        return NEXT(prefix##listxattr)(stand_in(AT_FDCWD, name), list, size);                    \
    }

WRAP_XATTR()
WRAP_XATTR(l)

WRAP(ssize_t, readlink, const char *name, char *target, size_t size)
{
    name = stand_in(AT_FDCWD, name);
    return HAS_NEXT(readlink) ? NEXT(readlink)(name, target, size)
                              : syscall(SYS_readlinkat, AT_FDCWD, name, target, size);
}

WRAP(ssize_t, readlinkat, int directory, const char *name, char *target, size_t size)
{
    return NEXT(readlinkat)(directory, stand_in(directory, name), target, size);
}

WRAP(ssize_t, __readlink_chk, const char *name, char *target, size_t size, size_t room)
{
    return NEXT(__readlink_chk)(stand_in(AT_FDCWD, name), target, size, room);
}

/* Allocates the path if `resolved` is NULL, as realpath does. */
static char *device_path(const struct device_node *device, char *resolved)
{
    char path[sizeof "/dev/" + sizeof device->name];
    size_t size = snprintf(path, sizeof path, "/dev/%s", device->name) + 1;
    return resolved ? memcpy(resolved, path, size) : strdup(path);
}

#define RESOLVE_OR(resolved, call)                \
    struct path path = path_find(AT_FDCWD, name); \
    return path.kind == PATH_DEVICE ? device_path(&path.device, resolved) : (call)

WRAP(char *, realpath, const char *name, char *resolved)
{
    RESOLVE_OR(resolved, NEXT(realpath)(name, resolved));
}

WRAP(char *, __realpath_chk, const char *name, char *resolved, size_t room)
{
    RESOLVE_OR(resolved, NEXT(__realpath_chk)(name, resolved, room));
}

WRAP(char *, canonicalize_file_name, const char *name)
{
    RESOLVE_OR(NULL, NEXT(canonicalize_file_name)(name));
}

/* ---- changes: libcuda tries to repair /dev, which must not happen ---- */

/* The body of a wrapper with the parameter `name`. */
#define REFUSE_OR(call)                                                               \
    {                                                                                 \
        return path_find(AT_FDCWD, name).kind == PATH_FOREIGN ? (call) : fail(EPERM); \
    }

/* clang-format off */
WRAP(int, __xmknod, int version, const char *name, mode_t mode, dev_t *number)
    REFUSE_OR(NEXT(__xmknod)(version, name, mode, number))
WRAP(int, mknod, const char *name, mode_t mode, dev_t number) REFUSE_OR(NEXT(mknod)(name, mode, number))
WRAP(int, mkdir, const char *name, mode_t mode) REFUSE_OR(NEXT(mkdir)(name, mode))
WRAP(int, symlink, const char *target, const char *name) REFUSE_OR(NEXT(symlink)(target, name))
WRAP(int, unlink, const char *name) REFUSE_OR(NEXT(unlink)(name))
WRAP(int, remove, const char *name) REFUSE_OR(NEXT(remove)(name))
WRAP(int, chmod, const char *name, mode_t mode) REFUSE_OR(NEXT(chmod)(name, mode))
WRAP(int, chown, const char *name, uid_t owner, gid_t group) REFUSE_OR(NEXT(chown)(name, owner, group))
    /* clang-format on */

/* A preload that imitates a cluster's file system. While SLOW_READS is set, each read or lookup takes 1 ms more. */
#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void wait_for_storage(void)
{
    if (getenv("SLOW_READS"))
        usleep(1000);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SLOW(type, name, parameters, arguments)                        \
    type name parameters                                               \
    {                                                                  \
        wait_for_storage();                                            \
        return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))arguments; \
    }

/* NOLINTEND(bugprone-macro-parentheses) */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
SLOW(ssize_t, pread, (int fd, void *buffer, size_t length, off_t offset), (fd, buffer, length, offset))
SLOW(ssize_t, read, (int fd, void *buffer, size_t length), (fd, buffer, length))
SLOW(int, stat, (const char *path, struct stat *status), (path, status))
SLOW(int, access, (const char *path, int mode), (path, mode))
SLOW(DIR *, opendir, (const char *path), (path))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

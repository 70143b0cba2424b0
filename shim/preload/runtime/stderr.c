#include "runtime/stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 1024 /* a copy gets the lowest free number, and is usually made early */
};

static bool existed;
static struct stat original;

/* A descriptor that closes on exec was not inherited. It was opened before the shim started. */
void stderr_remember(void)
{
    existed = fcntl(STDERR_FILENO, F_GETFD) == 0 && fstat(STDERR_FILENO, &original) == 0;
}

bool is_original_stderr(int fd)
{
    struct stat status;
    if (!existed)
        return false;
    /* A sandbox may forbid fstat, and then nothing shows that the descriptor has changed. */
    if (fstat(fd, &status) != 0)
        return fd == STDERR_FILENO && errno != EBADF;
    return status.st_dev == original.st_dev && status.st_ino == original.st_ino;
}

int original_stderr(void)
{
    for (int fd = STDERR_FILENO; existed && fd < MOST_DESCRIPTORS; fd++)
        if (is_original_stderr(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fd;
    return -1;
}

#include "runtime/stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 1024 /* a copy gets the lowest free number, and is usually made early */
};

static bool existed;
static struct stat original;
static long original_generation;

/* A new file can get the inode number of a deleted one, but not its generation. 0 if the file system has none. */
static long generation_of(int fd)
{
    long generation = 0;
    if (S_ISREG(original.st_mode))
        ioctl(fd, FS_IOC_GETVERSION, &generation);
    return generation;
}

/* If descriptor 2 has the close-on-exec flag, it was not inherited. It is then a file that an earlier constructor
 * opened, and not stderr. */
void stderr_remember(void)
{
    existed = fcntl(STDERR_FILENO, F_GETFD) == 0 && fstat(STDERR_FILENO, &original) == 0;
    original_generation = generation_of(STDERR_FILENO);
}

bool is_original_stderr(int fd)
{
    struct stat status;
    if (!existed)
        return false;
    /* A sandbox may forbid fstat, and then nothing shows that the descriptor has changed. */
    if (fstat(fd, &status) != 0)
        return fd == STDERR_FILENO && errno != EBADF;
    return status.st_dev == original.st_dev && status.st_ino == original.st_ino &&
           generation_of(fd) == original_generation;
}

int original_stderr(void)
{
    for (int fd = STDERR_FILENO; existed && fd < MOST_DESCRIPTORS; fd++)
        if (is_original_stderr(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fd;
    return -1;
}

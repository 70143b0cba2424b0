/* A preload that imitates awkward storage. With SLOW_FILE set, the first pread of that file takes a second. With
 * WRITE_LIMIT set, each write to stderr takes at most that many bytes. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    static int waited;
    const char *path = getenv("SLOW_FILE");
    struct stat slow, this;
    if (path && stat(path, &slow) == 0 && fstat(fd, &this) == 0 && slow.st_ino == this.st_ino && !waited++)
        sleep(1);
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t write(int fd, const void *buf, size_t n)
{
    const char *limit = getenv("WRITE_LIMIT");
    size_t most = limit && fd == STDERR_FILENO ? strtoul(limit, NULL, 10) : n;
    return syscall(SYS_write, fd, buf, n < most ? n : most);
}

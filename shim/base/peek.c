/* The kernel does the copying, through a pipe. process_vm_readv would be shorter, but some sandboxes kill for it. */
#include "base/peek.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096 /* also the least that a pipe holds */
};

size_t peek(const void *address, void *buffer, size_t length)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;
    size_t copied = 0;
    while (copied < length) {
        uintptr_t from = (uintptr_t)address + copied;
        size_t step = SMALLEST_PAGE - from % SMALLEST_PAGE;
        if (step > length - copied)
            step = length - copied;
        /* A bare system call, since a sanitizer's write() would object to the very addresses that we are testing. */
        if (syscall(SYS_write, ends[1], from, step) != (long)step ||
            read(ends[0], (char *)buffer + copied, step) != (ssize_t)step)
            break;
        copied += step;
    }
    close(ends[0]);
    close(ends[1]);
    return copied;
}

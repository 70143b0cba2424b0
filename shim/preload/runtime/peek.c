/* The Linux kernel does the copying, through a pipe. process_vm_readv would be simpler, but some sandboxes kill a
 * process that calls it. */
#include "runtime/peek.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096 /* also the least that a pipe holds */
};

size_t peek(const void *address, void *buffer, size_t length)
{
    int ends[2];
    if (!address || pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;
    size_t copied = 0;
    while (copied < length) {
        uintptr_t from = (uintptr_t)address + copied;
        size_t step = SMALLEST_PAGE - from % SMALLEST_PAGE;
        if (step > length - copied)
            step = length - copied;
        /* The system call is made directly, because a sanitizer's write() would report the invalid addresses that are
         * being tested. */
        if (syscall(SYS_write, ends[1], from, step) != (long)step ||
            read(ends[0], (char *)buffer + copied, step) != (ssize_t)step)
            break;
        copied += step;
    }
    close(ends[0]);
    close(ends[1]);
    return copied;
}

const char *peek_string(struct arena *arena, const void *address)
{
    enum {
        LONGEST = 16384
    };
    char piece[512];
    for (size_t length = 0; length < LONGEST; length += sizeof piece) {
        size_t got = peek((const char *)address + length, piece, sizeof piece), used = strnlen(piece, got);
        if (used < got) {
            char *copy = length + used ? arena_alloc(arena, length + used + 1, 1) : NULL;
            return copy && peek(address, copy, length + used) == length + used ? copy : NULL;
        }
        if (got < sizeof piece)
            break;
    }
    return NULL;
}

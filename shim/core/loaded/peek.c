/* The Linux kernel does the copying. /proc/self/mem is tried first, because it needs only the system calls that loading
 * a library needs, which sandboxes allow. A pipe serves where that file cannot be opened. process_vm_readv would be
 * simpler, but some sandboxes kill a process that calls it.
 *
 * The system calls are made directly, because a sanitizer's write() would report the addresses that are being tested,
 * and because libc's functions are cancellation points. */
#include "loaded/peek.h"

#include "base/util.h"

#include <fcntl.h>
#include <sys/syscall.h>

enum {
    SMALLEST_PAGE = 4096 /* also the least that a pipe holds */
};

static THREAD_LOCAL struct {
    int users;
    int ends[2]; /* a pipe's; or /proc/self/mem and -1 */
} reader;

static bool open_memory_file(void)
{
    int file = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    /* A known word is read, because under an emulator the file may have other addresses than the program. */
    const void *known = &known, *found = NULL;
    if (syscall(SYS_pread64, file, &found, sizeof found, &known) != sizeof found || found != known) {
        syscall(SYS_close, file);
        return false;
    }
    reader.ends[0] = file;
    reader.ends[1] = -1;
    return true;
}

bool peek_begin(void)
{
    if (!reader.users && !open_memory_file() && syscall(SYS_pipe2, reader.ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    reader.users++;
    return true;
}

void peek_end(void)
{
    if (--reader.users)
        return;
    syscall(SYS_close, reader.ends[0]);
    if (reader.ends[1] >= 0)
        syscall(SYS_close, reader.ends[1]);
}

/* Returns the number of bytes copied, which is 0 or less at a page that is not mapped. */
static long copy_some(uintptr_t from, void *buffer, size_t length)
{
    if (reader.ends[1] < 0)
        return syscall(SYS_pread64, reader.ends[0], buffer, length, from);
    size_t rest_of_page = SMALLEST_PAGE - from % SMALLEST_PAGE;
    long written = syscall(SYS_write, reader.ends[1], from, length < rest_of_page ? length : rest_of_page);
    return written > 0 ? syscall(SYS_read, reader.ends[0], buffer, written) : 0;
}

size_t peek(const void *address, void *buffer, size_t length)
{
    KEEP_ERRNO;
    size_t copied = 0;
    if (address && peek_begin()) {
        for (long count = 1; copied < length && count > 0;) {
            count = copy_some((uintptr_t)address + copied, (char *)buffer + copied, length - copied);
            copied += count > 0 ? (size_t)count : 0;
        }
        peek_end();
    }
    return copied;
}

const char *peek_string(struct arena *arena, const void *address)
{
    enum {
        LONGEST = 16384
    };
    char piece[512];
    for (size_t length = 0; address && length < LONGEST; length += sizeof piece) {
        size_t got = peek((const char *)address + length, piece, sizeof piece), used = strnlen(piece, got);
        if (used < got) {
            char *copy = length + used ? arena_alloc(arena, length + used + 1, 1) : NULL;
            if (!copy || (length && peek(address, copy, length) != length))
                return NULL;
            memcpy(copy + length, piece, used);
            return copy;
        }
        if (got < sizeof piece)
            break;
    }
    return NULL;
}

static size_t read_memory(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    return peek((const void *)((uintptr_t)source->context + position), buffer, length);
}

struct source peek_source(const void *address)
{
    return (struct source){.read = read_memory, .context = address, .fd = -1, .size = SOURCE_SIZE_UNKNOWN};
}

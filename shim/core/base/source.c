#include "base/source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static size_t read_bytes(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    memcpy(buffer, (const char *)source->context + position, length);
    return length;
}

static size_t read_file(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t count = pread(source->fd, (char *)buffer + done, length - done, (off_t)(position + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    return done;
}

struct source source_of_bytes(const void *bytes, size_t size)
{
    return (struct source){.read = read_bytes, .context = bytes, .fd = -1, .size = size};
}

struct source source_of_file(int fd, uint64_t size)
{
    return (struct source){.read = read_file, .fd = fd, .size = size};
}

/* Even a source of unknown size ends where positions would wrap around. */
static uint64_t bytes_from(const struct source *source, uint64_t offset)
{
    uint64_t room = UINT64_MAX - source->start;
    uint64_t size = source->size < room ? source->size : room;
    return offset < size ? size - offset : 0;
}

size_t source_read_some(const struct source *source, uint64_t offset, void *buffer, size_t length)
{
    uint64_t left = bytes_from(source, offset);
    if (length > left)
        length = (size_t)left;
    return length ? source->read(source, source->start + offset, buffer, length) : 0;
}

bool source_read(const struct source *source, uint64_t offset, void *buffer, size_t length)
{
    return source_holds(source, offset, length) && source_read_some(source, offset, buffer, length) == length;
}

bool source_holds(const struct source *source, uint64_t offset, uint64_t length)
{
    return offset <= source->size && length <= bytes_from(source, offset);
}

struct source source_slice(const struct source *source, uint64_t offset, uint64_t length)
{
    struct source slice = *source;
    uint64_t left = bytes_from(source, offset);
    slice.start += left ? offset : 0;
    if (left && length == SOURCE_SIZE_UNKNOWN && source->size == SOURCE_SIZE_UNKNOWN)
        return slice;
    slice.size = length < left ? length : left;
    return slice;
}

static bool window_covers(const struct window *window, uint64_t offset, size_t length)
{
    return offset >= window->offset && length <= window->length && offset - window->offset <= window->length - length;
}

const unsigned char *window_at(struct window *window, uint64_t offset, size_t length)
{
    if (!window_covers(window, offset, length)) {
        window->offset = offset;
        size_t wanted = window->source->no_read_ahead && length < sizeof window->bytes ? length : sizeof window->bytes;
        window->length = source_read_some(window->source, offset, window->bytes, wanted);
    }
    return window_covers(window, offset, length) ? window->bytes + (offset - window->offset) : NULL;
}

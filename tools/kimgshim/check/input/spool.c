#include "kimgshim/check/input/spool.h"

#include "base/util.h"
#include "kimgshim/common/env.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

enum {
    BUFFER_SIZE = 1 << 20,
    SMALLEST_FILL = 1024,
};

static void drop_buffered(struct spool *spool, uint64_t up_to)
{
    memmove(spool->buffer, spool->buffer + (up_to - spool->buffer_start), spool->end - up_to);
    spool->buffer_start = up_to;
}

/* The file is reused for each stream, since pages that are already cached are the fastest to write. */
static void flush(struct spool *spool)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/kimgshim-XXXXXX", temporary_directory());
    if (spool->fd < 0 && (spool->fd = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    ssize_t count = spool->fd < 0 ? -1
                                  : pwrite(spool->fd, spool->buffer, spool->end - spool->buffer_start,
                                           (off_t)(spool->buffer_start - spool->file_start));
    if (count > 0)
        drop_buffered(spool, spool->buffer_start + (uint64_t)count);
    else
        spool->file_error = count < 0 ? errno : ENOSPC;
}

static bool make_room(struct spool *spool)
{
    uint64_t unneeded_to = spool->needed_from < spool->end ? spool->needed_from : spool->end;
    if (unneeded_to > spool->buffer_start + (spool->end - spool->buffer_start) / 2) {
        drop_buffered(spool, unneeded_to);
        spool->file_start = unneeded_to;
    }
    if (spool->end - spool->file_start > SPOOL_LIMIT)
        spool->trouble = EFBIG;
    else if (spool->capacity && spool->end - spool->buffer_start == spool->capacity && !spool->file_error)
        flush(spool);
    if (!spool->trouble && spool->end - spool->buffer_start == spool->capacity) {
        size_t capacity = spool->capacity ? spool->capacity + spool->capacity / 4 : BUFFER_SIZE;
        unsigned char *buffer = realloc(spool->buffer, capacity);
        spool->trouble = buffer ? 0 : ENOMEM;
        spool->buffer = buffer ? buffer : spool->buffer;
        spool->capacity = buffer ? capacity : spool->capacity;
    }
    return !spool->trouble;
}

/* Takes little more than is wanted, so that a member is not decompressed when only its first bytes are needed. */
static void fill_to(struct spool *spool, uint64_t position)
{
    while (spool->end < position && !spool->ended && make_room(spool)) {
        size_t used = spool->end - spool->buffer_start, room = spool->capacity - used;
        uint64_t wanted = position - spool->end < SMALLEST_FILL ? SMALLEST_FILL : position - spool->end;
        ssize_t count = spool->supplier(spool->context, spool->buffer + used, wanted < room ? wanted : room);
        spool->ended = count <= 0;
        spool->failed = count < 0;
        spool->end += count > 0 ? (size_t)count : 0;
    }
}

/* How many of the `length` bytes at `position` lie before `end`. */
static size_t part_before(uint64_t position, size_t length, uint64_t end)
{
    return position >= end ? 0 : end - position < length ? end - position : length;
}

static size_t read_spool(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    struct spool *spool = (struct spool *)source->context;
    fill_to(spool, position + length);
    length = part_before(position, length, spool->end);
    size_t dropped = part_before(position, length, spool->file_start);
    size_t in_file = part_before(position, length, spool->buffer_start) - dropped, done = dropped + in_file;
    struct source file = source_of_file(spool->fd, spool->buffer_start - spool->file_start);
    memset(buffer, 0, dropped);
    if (in_file && !source_read(&file, position + dropped - spool->file_start, (char *)buffer + dropped, in_file))
        return dropped;
    if (done < length)
        memcpy((char *)buffer + done, spool->buffer + (position + done - spool->buffer_start), length - done);
    return length;
}

struct source spool_start(struct spool *spool, uint64_t size)
{
    /* A full disk and a large buffer are given back. */
    if (spool->file_error)
        spool_free(spool);
    *spool = (struct spool){spool->supplier, spool->context, spool->fd, spool->buffer, .capacity = spool->capacity};
    return (struct source){.read = read_spool, .context = spool, .fd = -1, .size = size};
}

void spool_forget(struct spool *spool, const struct source *source, uint64_t offset)
{
    spool->needed_from = source->start + offset;
}

bool spool_finish(struct spool *spool, struct source *source)
{
    if (source->size != SOURCE_SIZE_UNKNOWN && source->start + source->size - spool->needed_from > SPOOL_LIMIT)
        spool->trouble = EFBIG;
    fill_to(spool, UINT64_MAX);
    source->size = spool->end > source->start ? spool->end - source->start : 0;
    return !spool->failed && !spool->trouble;
}

const char *spool_explain(struct arena *arena, const struct spool *spool)
{
    if (spool->trouble == EFBIG)
        return "it is larger than the limit of 8 GiB for a file in a stream or a compressed archive; unpack it first";
    if (!spool->file_error)
        return "out of memory";
    return arena_printf(arena,
                        "it does not fit in memory, and cannot be copied to %s: %s; set TMPDIR to another folder",
                        temporary_directory(), strerror(spool->file_error));
}

void spool_free(struct spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    free(spool->buffer);
    *spool = (struct spool){spool->supplier, spool->context, .fd = -1};
}

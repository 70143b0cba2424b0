#include "kimgshim/check/input/spool.h"

#include <stdlib.h>
#include <string.h>

enum {
    CAPACITY = 8 * STREAM_LOOKBACK,
    SMALLEST_FILL = 1024,
};

struct stream {
    stream_supplier *supplier;
    void *context;
    uint64_t start; /* the position of bytes[0] */
    size_t length;
    bool ended, failed;
    uint64_t kept_offset; /* 0 if nothing is kept */
    unsigned char bytes[CAPACITY], kept[STREAM_KEPT_SIZE];
};

/* Reads little more than is wanted, so that a member is not decompressed when only its first bytes are needed. */
static void fill(struct stream *stream, uint64_t wanted)
{
    if (stream->length == CAPACITY) {
        if (stream->kept_offset - stream->start < CAPACITY - STREAM_LOOKBACK)
            memcpy(stream->kept, stream->bytes + (stream->kept_offset - stream->start), sizeof stream->kept);
        memmove(stream->bytes, stream->bytes + CAPACITY - STREAM_LOOKBACK, STREAM_LOOKBACK);
        stream->start += CAPACITY - STREAM_LOOKBACK;
        stream->length = STREAM_LOOKBACK;
    }
    size_t room = CAPACITY - stream->length;
    if (wanted < SMALLEST_FILL)
        wanted = SMALLEST_FILL;
    ssize_t count = stream->supplier(stream->context, stream->bytes + stream->length, wanted < room ? wanted : room);
    stream->ended = count <= 0;
    stream->failed = count < 0;
    stream->length += count > 0 ? (size_t)count : 0;
}

static size_t read_stream(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    struct stream *stream = (struct stream *)source->context;
    if (position && position == stream->kept_offset && position < stream->start && length <= sizeof stream->kept) {
        memcpy(buffer, stream->kept, length);
        return length;
    }
    size_t done = 0;
    while (done < length && position + done >= stream->start) {
        uint64_t index = position + done - stream->start;
        if (index < stream->length) {
            size_t count = stream->length - index < length - done ? stream->length - index : length - done;
            memcpy((char *)buffer + done, stream->bytes + index, count);
            done += count;
        } else if (stream->ended) {
            break;
        } else {
            fill(stream, index - stream->length + (length - done));
        }
    }
    return done;
}

struct stream *stream_new(void)
{
    return malloc(sizeof(struct stream));
}

struct source stream_start(struct stream *stream, stream_supplier *supplier, void *context, uint64_t size)
{
    memset(stream, 0, offsetof(struct stream, bytes));
    stream->supplier = supplier;
    stream->context = context;
    return (struct source){.read = read_stream, .context = stream, .fd = -1, .size = size};
}

void stream_keep(const struct source *source, uint64_t offset)
{
    struct stream *stream = (struct stream *)source->context;
    stream->kept_offset = offset < stream->start ? 0 : offset;
}

bool stream_failed(const struct stream *stream)
{
    return stream->failed;
}

uint64_t stream_size(const struct source *source)
{
    struct stream *stream = (struct stream *)source->context;
    while (!stream->ended)
        fill(stream, CAPACITY);
    return stream->start + stream->length;
}

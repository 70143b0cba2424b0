/* A source over bytes that come only once and in order, such as a compressed member of an archive. */
#pragma once

#include "base/source.h"

#include <sys/types.h>

enum {
    STREAM_LOOKBACK = 128 * 1024, /* a read may start this far before the furthest byte read so far */
    STREAM_KEPT_SIZE = 512,
};

/* Gives the next bytes: how many, 0 at the end, or a negative number on failure. */
typedef ssize_t stream_supplier(void *context, void *buffer, size_t size);

/* For the caller to free; NULL when memory ran out. */
struct stream *stream_new(void);

/* Resets the stream for new bytes, and returns its source. `size` may be SOURCE_SIZE_UNKNOWN. */
struct source stream_start(struct stream *stream, stream_supplier *supplier, void *context, uint64_t size);

/* Keeps the STREAM_KEPT_SIZE bytes at `offset` readable after the stream has passed them. */
void stream_keep(const struct source *source, uint64_t offset);

bool stream_failed(const struct stream *stream);

/* Reads to the end of a source that stream_start made, and returns how many bytes it really had. */
uint64_t stream_size(const struct source *source);

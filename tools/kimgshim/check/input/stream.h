/* A source over bytes that come only once and in order, such as a compressed member of an archive. */
#pragma once

#include "base/source.h"

#include <sys/types.h>

enum {
    STREAM_LOOKBACK = 128 * 1024 /* a read may start this far before the furthest byte read so far */
};

/* Gives the next bytes: how many, 0 at the end, or a negative number on failure. */
typedef ssize_t stream_supplier(void *context, void *buffer, size_t size);

/* For the caller to free; NULL when memory ran out. */
struct stream *stream_new(void);

/* Resets the stream for new bytes, and returns its source. `size` may be SOURCE_SIZE_UNKNOWN. */
struct source stream_start(struct stream *stream, stream_supplier *supplier, void *context, uint64_t size);

bool stream_failed(const struct stream *stream);

/* Reads to the end of a source that stream_start made, and returns how many bytes it really had. */
uint64_t stream_size(const struct source *source);

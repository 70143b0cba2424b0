/* A source supplies bytes to the parsers. They never see a path, so the shim, the command and the fuzzers all run the
 * same code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The size of an image in a program's memory, because programs give it to CUDA without a length. */
#define SOURCE_SIZE_UNKNOWN UINT64_MAX

struct source {
    /* Copies up to `length` bytes from `position`, and returns how many there were. */
    size_t (*read)(const struct source *source, uint64_t position, void *buffer, size_t length);
    const void *context;
    int fd;
    bool no_read_ahead;   /* bytes that a parser does not ask for may be unreadable, so a window must not read them */
    uint64_t start, size; /* offset 0 is at position `start` */
};

/* The caller keeps ownership of the bytes or the descriptor. */
struct source source_of_bytes(const void *bytes, size_t size);
struct source source_of_file(int fd, uint64_t size);

/* Copies exactly `length` bytes from `offset`; false if they are not all there. */
bool source_read(const struct source *source, uint64_t offset, void *buffer, size_t length);

/* Copies up to `length` bytes from `offset`, and returns how many there were. */
size_t source_read_some(const struct source *source, uint64_t offset, void *buffer, size_t length);

/* Whether the range lies inside the source. Both numbers may come from a file, so they are never added together. */
bool source_holds(const struct source *source, uint64_t offset, uint64_t length);

/* The part from `offset` on, at most `length` bytes long. */
struct source source_slice(const struct source *source, uint64_t offset, uint64_t length);

/* A buffer that saves reads where small records lie close together. Starts as {.source = source}. */
struct window {
    const struct source *source;
    uint64_t offset;
    size_t length;
    unsigned char bytes[1024];
};

/* The `length` bytes at `offset`, valid until the next call; NULL if they are not all there. */
const unsigned char *window_at(struct window *window, uint64_t offset, size_t length);

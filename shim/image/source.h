/* Where the parsers get their bytes. They never see a path, so the shim, the command and the fuzzers run one code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For an image in a program's memory, which CUDA is given without a length. */
#define SOURCE_SIZE_UNKNOWN UINT64_MAX

struct source {
    /* Copies up to `length` bytes from `position`, and returns how many there were. */
    size_t (*read)(const struct source *source, uint64_t position, void *buffer, size_t length);
    const void *context;
    int fd;
    uint64_t start, size; /* offset 0 is at position `start` */
};

/* Neither takes ownership. */
struct source source_of_bytes(const void *bytes, size_t size);
struct source source_of_file(int fd, uint64_t size);

/* Copies exactly `length` bytes from `offset`; false if they are not all there. */
bool source_read(const struct source *source, uint64_t offset, void *buffer, size_t length);

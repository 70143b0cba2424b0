/* Reads a fat binary. It has one header for the whole, and then an entry header and a payload for each image. */
#pragma once

#include "image/module.h"
#include "image/parse_error.h"

/* The magic number, version 1 and the header's size: how every fatbin begins. */
#define FATBIN_SIGNATURE "\x50\xed\x55\xba\x01\x00\x10\x00"

enum {
    FATBIN_MAGIC_SIZE = 4,
    FATBIN_SIGNATURE_SIZE = 8,
    FATBIN_HEADER_SIZE = 16,
    FATBIN_ENTRY_HEADER_SIZE = 64, /* the smallest size; real headers may be longer */
};

/* Goes through a fatbin's entries. */
struct fatbin {
    struct window *window;
    uint64_t offset, next, end;
    size_t entries_read;
};

/* Reads the header at `offset`. The fatbin may reach as far as `limit`. */
bool fatbin_open(struct fatbin *fatbin, struct window *window, uint64_t offset, uint64_t limit,
                 struct parse_error *error);

/* Appends the next entry's image to `module`, or all its images if it is a concatenated entry. False at the end, and
 * after setting `error`. */
bool fatbin_next(struct fatbin *fatbin, struct arena *arena, struct module *module, struct parse_error *error);

/* The toolkit of a cubin whose ELF header names it; 0 if that header cannot be had without decompressing more. */
unsigned fatbin_peek_toolkit(struct window *window, const struct image *image);

/* An image's own bytes. */
struct payload {
    struct source source;
    void *decompressed;
};

/* Gives the image's bytes as payload->source, decompressed if need be. Call payload_close whatever the result. */
bool payload_open(struct payload *payload, const struct source *source, const struct image *image,
                  struct parse_error *error);
void payload_close(struct payload *payload);

/* Reads an ELF object's program headers, from its file or from its loaded copy, without allocating. */
#pragma once

#include "base/source.h"

#include <link.h>

enum {
    MOST_SEGMENTS = 64 /* real files have about a dozen */
};

struct program_headers {
    ElfW(Ehdr) header;
    ElfW(Phdr) items[MOST_SEGMENTS];
    size_t count;
};

bool program_headers_read(const struct source *source, struct program_headers *segments);

/* The loadable segment that holds the address, or NULL. */
const ElfW(Phdr) * segment_at(const struct program_headers *segments, uint64_t link_time_address);

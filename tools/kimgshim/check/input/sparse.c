#include "kimgshim/check/input/sparse.h"

#include <string.h>

struct piece {
    uint64_t offset, end;
    const unsigned char *bytes;
};

void sparse_keep(struct sparse *sparse, const struct source *source, uint64_t offset, size_t length)
{
    uint64_t end = offset + length, kept = sparse->count ? sparse->pieces[sparse->count - 1].end : 0;
    if (offset < kept)
        offset = kept;
    if (offset >= end)
        return;
    unsigned char *bytes = arena_alloc(&sparse->arena, end - offset, 1);
    size_t count = bytes ? source_read_some(source, offset, bytes, end - offset) : 0;
    struct piece *pieces = count ? arena_grow(&sparse->arena, sparse->pieces, sparse->count, sizeof *pieces) : NULL;
    if (!pieces)
        return;
    pieces[sparse->count++] = (struct piece){offset, offset + count, bytes};
    sparse->pieces = pieces;
}

static size_t first_ending_after(const struct sparse *sparse, uint64_t position)
{
    size_t low = 0, high = sparse->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sparse->pieces[middle].end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t read_sparse(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    const struct sparse *sparse = source->context;
    uint64_t end = position + length;
    memset(buffer, 0xff, length);
    for (size_t i = first_ending_after(sparse, position); i < sparse->count && sparse->pieces[i].offset < end; i++) {
        const struct piece *piece = &sparse->pieces[i];
        uint64_t from = piece->offset > position ? piece->offset : position, to = piece->end < end ? piece->end : end;
        memcpy((char *)buffer + (from - position), piece->bytes + (from - piece->offset), to - from);
    }
    return length;
}

struct source sparse_source(const struct sparse *sparse, uint64_t size)
{
    return (struct source){.read = read_sparse, .context = sparse, .fd = -1, .size = size};
}

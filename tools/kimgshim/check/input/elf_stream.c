/* Reads a host ELF file of any size from a stream. The section table comes last, after the sections' bytes have passed.
 * So everything that might matter is kept, a few dozen bytes for each image, and the ordinary reader is then run over
 * what was kept. */
#include "base/arena.h"
#include "base/source.h"
#include "base/util.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "image/inventory.h"
#include "kimgshim/check/input/input.h"
#include "kimgshim/check/input/search.h"
#include "kimgshim/check/input/stream.h"
#include "verdict/library.h"

#include <stdlib.h>
#include <string.h>

/* The pieces that were kept of a streamed file. As a source, it gives 0xff for every byte that was not kept. */
struct sparse {
    struct arena arena;
    struct piece *pieces; /* in order, and not overlapping */
    size_t count;
};

struct piece {
    uint64_t offset, end;
    const unsigned char *bytes;
};

/* Keeps a range of `source`, as far as it lies beyond those kept before. */
static void sparse_keep(struct sparse *sparse, const struct source *source, uint64_t offset, size_t length)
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

static struct source sparse_source(const struct sparse *sparse, uint64_t size)
{
    return (struct source){.read = read_sparse, .context = sparse, .fd = -1, .size = size};
}

enum {
    ALWAYS_OPENED = 16 * 1024, /* large enough for nvcc's link module, and nearly every other without kernels */
    PADDING_LIMIT = 4096,
    PIECE_LIMIT = 2 * INVENTORY_LIMIT,
};

enum marker {
    MARKER_FATBIN,
    MARKER_WRAPPER,
    MARKER_NAME_END, /* "fatbin", which ends the names of both sections of fatbins */
    MARKER_WRAPPERS_NAME,
    MARKER_LIBTORCH,
};

static const struct pattern markers[] = {
    [MARKER_FATBIN] = {FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE},
    [MARKER_WRAPPER] = {WRAPPER_SIGNATURE_OF_LINKED, WRAPPER_SIGNATURE_SIZE},
    [MARKER_NAME_END] = {"fatbin", sizeof "fatbin"},
    [MARKER_WRAPPERS_NAME] = {SECTION_OF_WRAPPERS, sizeof SECTION_OF_WRAPPERS},
    [MARKER_LIBTORCH] = {"\0libtorch", sizeof "libtorch"},
};

/* A fatbin that has been read to its end. */
struct streamed_fatbin {
    struct inventory_item item;
    const char *error;
};

/* The stored bytes of the fullest image so far in the fatbin that is being read. */
struct buffered_image {
    struct image image;
    unsigned char *bytes;
};

struct elf_stream {
    struct arena *arena;
    const struct source *source;
    bool names_wanted, names_libtorch;
    struct sparse kept;
    struct streamed_fatbin *fatbins; /* in the order of their offsets */
    size_t fatbin_count;
    struct window window;
    struct search search;
};

static size_t read_buffered(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    const struct buffered_image *buffered = source->context;
    if (position < buffered->image.offset)
        return 0;
    memcpy(buffer, buffered->bytes + (position - buffered->image.offset), length);
    return length;
}

static void buffer_if_fuller(struct elf_stream *elf, const struct image *image, struct buffered_image *buffered)
{
    struct image candidates[] = {buffered->image, *image};
    if (module_fullest_image(&(struct module){.images = candidates, .image_count = 2}) != &candidates[1])
        return;
    free(buffered->bytes);
    *buffered = (struct buffered_image){.image = *image};
    if (image->stored_size > IMAGE_SIZE_LIMIT ||
        (!elf->names_wanted && (image->payload_size > ALWAYS_OPENED || image->stored_size > ALWAYS_OPENED)))
        return;
    buffered->bytes = malloc(image->stored_size + 1);
    elf->arena->exhausted |= !buffered->bytes;
    if (buffered->bytes && !source_read(elf->source, image->offset, buffered->bytes, image->stored_size)) {
        free(buffered->bytes);
        buffered->bytes = NULL;
    }
}

static void note_fatbin(struct elf_stream *elf, struct inventory_item *item, const struct buffered_image *buffered)
{
    struct inventory errors = {0};
    struct source source = {.read = read_buffered,
                            .context = buffered,
                            .fd = -1,
                            .size = buffered->image.offset + buffered->image.stored_size};
    if (buffered->bytes)
        inventory_open(elf->arena, &source, &errors, item);
    struct streamed_fatbin *fatbins = arena_grow(elf->arena, elf->fatbins, elf->fatbin_count, sizeof *fatbins);
    if (!fatbins)
        return;
    fatbins[elf->fatbin_count++] = (struct streamed_fatbin){*item, errors.error};
    elf->fatbins = fatbins;
}

/* Keeps the zeros after a fatbin and a little more, so that the reader sees what really follows it. */
static void keep_padding(struct elf_stream *elf, uint64_t offset)
{
    size_t length = 0;
    for (const unsigned char *byte;
         length < PADDING_LIMIT && (byte = window_at(&elf->window, offset + length, 1)) && *byte == 0;)
        length++;
    sparse_keep(&elf->kept, elf->source, offset, length + FATBIN_HEADER_SIZE);
}

/* Returns the offset at which the search should continue. */
static uint64_t read_fatbin(struct elf_stream *elf, uint64_t offset, uint64_t end)
{
    struct inventory_item item = {.module.format = MODULE_FATBIN, .offset = offset};
    struct buffered_image buffered = {.image.kind = IMAGE_OTHER};
    struct parse_error error = {0};
    struct fatbin fatbin;
    sparse_keep(&elf->kept, elf->source, offset, FATBIN_HEADER_SIZE);
    for (bool more = fatbin_open(&fatbin, &elf->window, offset, end, &error); more && fatbin.next < fatbin.end;) {
        sparse_keep(&elf->kept, elf->source, fatbin.next, FATBIN_ENTRY_HEADER_SIZE);
        more = fatbin_next(&fatbin, elf->arena, &item.module, &error);
        if (more)
            buffer_if_fuller(elf, &item.module.images[item.module.image_count - 1], &buffered);
    }
    if (error.kind == PARSE_OK) {
        note_fatbin(elf, &item, &buffered);
        keep_padding(elf, fatbin.end);
    }
    free(buffered.bytes);
    return item.module.image_count ? fatbin.next : offset + 1;
}

static bool names_libtorch(struct elf_stream *elf, uint64_t offset)
{
    static const char *const endings[] = {".so", "_cpu.so", "_cuda.so", "_python.so"};
    char ending[16] = {0};
    source_read_some(elf->source, offset + markers[MARKER_LIBTORCH].size, ending, sizeof ending - 1);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static void read_range(struct elf_stream *elf, uint64_t offset, uint64_t end)
{
    const size_t longest_name = sizeof SECTION_OF_PARTS;
    search_start(&elf->search, elf->source, markers, COUNT_OF(markers), end);
    for (const struct pattern *found; elf->kept.count < PIECE_LIMIT && (found = search_next(&elf->search, &offset));) {
        uint64_t at = offset++;
        switch ((enum marker)(found - markers)) {
        case MARKER_FATBIN:
            offset = read_fatbin(elf, at, end);
            break;
        case MARKER_WRAPPER:
            sparse_keep(&elf->kept, elf->source, at, WRAPPER_SIZE);
            break;
        case MARKER_NAME_END:
            sparse_keep(&elf->kept, elf->source, at + found->size - longest_name, longest_name);
            break;
        case MARKER_WRAPPERS_NAME:
            sparse_keep(&elf->kept, elf->source, at, found->size);
            break;
        case MARKER_LIBTORCH:
            elf->names_libtorch |= names_libtorch(elf, at);
            break;
        }
    }
}

/* Returns the table's end. */
static uint64_t read_section_table(struct elf_stream *elf, const Elf64_Ehdr *header)
{
    Elf64_Shdr first = {0};
    source_read(elf->source, header->e_shoff, &first, sizeof first);
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    size_t size = (count && count <= SECTION_TABLE_LIMIT / sizeof first ? count : 1) * sizeof first;
    sparse_keep(&elf->kept, elf->source, header->e_shoff, size);
    return header->e_shoff + size;
}

static void read_file(struct elf_stream *elf)
{
    Elf64_Ehdr header;
    uint64_t offset = sizeof header;
    sparse_keep(&elf->kept, elf->source, 0, sizeof header);
    if (!source_read(elf->source, 0, &header, sizeof header))
        return;
    /* The table usually ends the file, but patchelf moves it. */
    if (header.e_shoff >= offset && header.e_shoff < INT64_MAX) {
        read_range(elf, offset, header.e_shoff);
        offset = read_section_table(elf, &header);
    }
    read_range(elf, offset, elf->source->size);
}

static size_t first_fatbin_from(const struct elf_stream *elf, uint64_t offset)
{
    size_t low = 0, high = elf->fatbin_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (elf->fatbins[middle].item.offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void restore_kernels(const struct elf_stream *elf, struct inventory *standard)
{
    for (size_t i = 0; i < standard->count; i++) {
        struct inventory_item *item = &standard->items[i];
        size_t index = first_fatbin_from(elf, item->offset);
        if (index == elf->fatbin_count || elf->fatbins[index].item.offset != item->offset)
            continue;
        struct module as_read = item->module;
        *item = elf->fatbins[index].item;
        item->module.parts = as_read.parts;
        item->module.part_count = as_read.part_count;
        if (!standard->error)
            standard->error = elf->fatbins[index].error;
    }
}

static void add_fatbins(const struct elf_stream *elf, uint64_t offset, uint64_t size, struct inventory *embedded)
{
    for (size_t i = first_fatbin_from(elf, offset);
         i < elf->fatbin_count && elf->fatbins[i].item.offset - offset < size && !embedded->error; i++)
        inventory_add(elf->arena, embedded, &elf->fatbins[i].item);
}

static void gather_embedded(const struct elf_stream *elf, const struct source *kept, struct inventory *embedded)
{
    struct parse_error error = {0};
    struct sections sections;
    if (sections_open(&sections, kept, &error) && sections.count == 0)
        add_fatbins(elf, 0, kept->size, embedded);
    for (size_t i = 0; i < sections.count; i++)
        if (section_may_hide_fatbins(&sections, &sections.table[i]))
            add_fatbins(elf, sections.table[i].sh_offset, sections.table[i].sh_size, embedded);
    elf->arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    sections_close(&sections);
}

bool elf_stream_read(struct arena *arena, const struct source *source, bool names_wanted, struct inventory *standard,
                     struct inventory *embedded)
{
    struct elf_stream elf = {.arena = arena, .source = source, .names_wanted = names_wanted, .window.source = source};
    read_file(&elf);
    struct source kept = sparse_source(&elf.kept, stream_size(source));
    bool found = false;
    if (elf.kept.count >= PIECE_LIMIT) {
        standard->error = arena_printf(arena, "more fatbins and images than the limit of %d", INVENTORY_LIMIT);
    } else if (inventory_read(arena, &kept, standard)) {
        restore_kernels(&elf, standard);
        if (inventory_find_kernels(arena, NULL, standard, &found) && !found && !standard->error)
            gather_embedded(&elf, &kept, embedded);
    }
    arena->exhausted |= elf.kept.arena.exhausted;
    arena_free(&elf.kept.arena);
    return elf.names_libtorch;
}

/* The section table comes last, after the sections' bytes have passed. So everything that might matter is kept, a few
 * dozen bytes for each image, and the ordinary readers are then run over what was kept. */
#include "kimgshim/check/input/elf_stream.h"

#include "base/util.h"
#include "image/elf.h"
#include "image/embedded.h"
#include "image/fatbin.h"
#include "kimgshim/check/input/spool.h"
#include "kimgshim/check/scan/bare_images.h"
#include "kimgshim/check/scan/search.h"
#include "verdict/library.h"

#include <stdlib.h>
#include <string.h>

/* The pieces that were kept of a streamed file. As a source, it gives 0xff for every byte that was not kept. */
struct sparse {
    struct arena arena;
    struct kept_piece *pieces; /* in order, and not overlapping */
    size_t count;
};

struct kept_piece {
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
    struct kept_piece *pieces =
        count ? arena_grow(&sparse->arena, sparse->pieces, sparse->count, sizeof *pieces) : NULL;
    if (!pieces)
        return;
    pieces[sparse->count++] = (struct kept_piece){offset, offset + count, bytes};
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
        const struct kept_piece *piece = &sparse->pieces[i];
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
    PADDING_LIMIT = 4096,
    PIECE_LIMIT = 2 * INVENTORY_LIMIT,
};

enum marker {
    MARKER_FATBIN,
    MARKER_WRAPPER,
    MARKER_NAME_END, /* "fatbin", which ends the names of both sections of fatbins */
    MARKER_WRAPPERS_NAME,
    MARKER_LIBTORCH,
    MARKER_LIBC10,
    MARKER_CUBIN,
    MARKER_PTX,
    MARKER_RELEASE, /* this one and the next are sought only in compilers */
    MARKER_STUB,
};

static const struct pattern markers[] = {
    [MARKER_FATBIN] = {FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE},
    [MARKER_WRAPPER] = {WRAPPER_SIGNATURE_OF_LINKED, WRAPPER_SIGNATURE_SIZE},
    [MARKER_NAME_END] = {"fatbin", sizeof "fatbin"},
    [MARKER_WRAPPERS_NAME] = {SECTION_OF_WRAPPERS, sizeof SECTION_OF_WRAPPERS},
    [MARKER_LIBTORCH] = PATTERN(LIBTORCH_PREFIX),
    [MARKER_LIBC10] = PATTERN(LIBC10_PREFIX),
    [MARKER_CUBIN] = PATTERN(EMBEDDED_CUBIN_START),
    [MARKER_PTX] = PATTERN(EMBEDDED_PTX_START),
    [MARKER_RELEASE] = PATTERN(COMPILER_RELEASE_MARK),
    [MARKER_STUB] = PATTERN(COMPILER_STUB_MARK),
};

/* A fatbin or a bare image that has been read to its end. */
struct streamed_module {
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
    struct open_budget *budget;
    struct compiler_scan *compiler;
    bool names_libtorch; /* some string begins like the name of one of PyTorch's libraries */
    bool dynamic_missed; /* the dynamic segment had passed before the table that locates it came */
    struct sparse kept;
    struct streamed_module *modules; /* in the order of their offsets */
    size_t module_count;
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
    bool same_group = image->concatenated && image->offset == buffered->image.offset;
    buffered->image = *image;
    if (same_group)
        return;
    free(buffered->bytes);
    buffered->bytes = NULL;
    if (!open_budget_may_need(elf->budget, image))
        return;
    buffered->bytes = malloc(image->stored_size + 1);
    elf->arena->exhausted |= !buffered->bytes;
    if (buffered->bytes && !source_read(elf->source, image->offset, buffered->bytes, image->stored_size)) {
        free(buffered->bytes);
        buffered->bytes = NULL;
    }
}

static void add_module(struct elf_stream *elf, const struct inventory_item *item, const char *error)
{
    struct streamed_module *modules = arena_grow(elf->arena, elf->modules, elf->module_count, sizeof *modules);
    if (!modules)
        return;
    modules[elf->module_count++] = (struct streamed_module){*item, error};
    elf->modules = modules;
}

static void note_fatbin(struct elf_stream *elf, struct inventory_item *item, const struct buffered_image *buffered)
{
    struct inventory errors = {0};
    struct source source = {.read = read_buffered,
                            .context = buffered,
                            .fd = -1,
                            .size = buffered->image.offset + buffered->image.stored_size};
    if (open_budget_take(elf->budget, item) && buffered->bytes)
        inventory_open(elf->arena, &source, &errors, item);
    add_module(elf, item, errors.error);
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
        sparse_keep(&elf->kept, elf->source, fatbin.next, fatbin_next_header_size(&fatbin));
        size_t first_new = item.module.image_count;
        more = fatbin_next(&fatbin, elf->arena, &item.module, &error);
        for (size_t i = first_new; more && i < item.module.image_count; i++)
            buffer_if_fuller(elf, &item.module.images[i], &buffered);
    }
    if (error.kind == PARSE_OK) {
        note_fatbin(elf, &item, &buffered);
        keep_padding(elf, fatbin.end);
    }
    free(buffered.bytes);
    return item.module.image_count ? fatbin.next : offset + 1;
}

static void read_libtorch_name(struct elf_stream *elf, uint64_t offset, size_t length)
{
    char before;
    elf->names_libtorch |= source_read(elf->source, offset - 1, &before, 1) && before == '\0';
    sparse_keep(&elf->kept, elf->source, offset, length);
}

/* Returns the offset at which the search should continue. */
static uint64_t read_marked(struct elf_stream *elf, enum marker marker, uint64_t offset, uint64_t end)
{
    const size_t longest_name = sizeof SECTION_OF_PARTS, size = markers[marker].size;
    struct inventory_item item;
    switch (marker) {
    case MARKER_FATBIN:
        return read_fatbin(elf, offset, end);
    case MARKER_CUBIN:
        if (embedded_read_cubin(elf->arena, elf->source, false, &offset, end, &item))
            add_module(elf, &item, NULL);
        return offset;
    case MARKER_PTX:
        if (embedded_read_ptx(elf->arena, elf->source, &offset, end, &item))
            add_module(elf, &item, NULL);
        return offset;
    case MARKER_WRAPPER:
        sparse_keep(&elf->kept, elf->source, offset, WRAPPER_SIZE);
        break;
    case MARKER_NAME_END:
        sparse_keep(&elf->kept, elf->source, offset + size - longest_name, longest_name);
        break;
    case MARKER_WRAPPERS_NAME:
        sparse_keep(&elf->kept, elf->source, offset, size);
        break;
    case MARKER_LIBTORCH:
    case MARKER_LIBC10:
        read_libtorch_name(elf, offset, size);
        break;
    case MARKER_RELEASE:
    case MARKER_STUB:
        compiler_read_mark(elf->compiler, elf->source, offset);
        break;
    }
    return offset + 1;
}

static bool is_over_limit(const struct elf_stream *elf)
{
    return elf->kept.count >= PIECE_LIMIT || elf->module_count >= PIECE_LIMIT;
}

static void read_range(struct elf_stream *elf, uint64_t offset, uint64_t end)
{
    size_t marker_count = elf->compiler->compiler.name ? COUNT_OF(markers) : MARKER_RELEASE;
    search_start(&elf->search, elf->source, markers, marker_count, end);
    for (const struct pattern *found; !is_over_limit(elf) && (found = search_next(&elf->search, &offset));)
        offset = read_marked(elf, (enum marker)(found - markers), offset, end);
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

/* Returns the table's end, and fills `dynamic` if the file has such a segment. */
static uint64_t read_segment_table(struct elf_stream *elf, const Elf64_Ehdr *header, Elf64_Phdr *dynamic)
{
    size_t size = header->e_phnum * sizeof *dynamic;
    sparse_keep(&elf->kept, elf->source, header->e_phoff, size);
    Elf64_Phdr segment;
    for (size_t at = 0; at < size && source_read(elf->source, header->e_phoff + at, &segment, sizeof segment);
         at += sizeof segment)
        if (segment.p_type == PT_DYNAMIC)
            *dynamic = segment;
    elf->dynamic_missed = dynamic->p_type == PT_DYNAMIC && dynamic->p_offset < header->e_phoff;
    return header->e_phoff + size;
}

/* Returns the end of what was kept. */
static uint64_t read_dynamic(struct elf_stream *elf, const Elf64_Phdr *dynamic)
{
    size_t size = dynamic->p_filesz < DYNAMIC_SEGMENT_LIMIT ? dynamic->p_filesz : DYNAMIC_SEGMENT_LIMIT;
    sparse_keep(&elf->kept, elf->source, dynamic->p_offset, size);
    return dynamic->p_offset + size;
}

/* The nearer of two offsets, where `candidate` counts only if it lies at or after `from`. */
static uint64_t nearer(uint64_t nearest, uint64_t candidate, uint64_t from)
{
    return candidate >= from && candidate < nearest ? candidate : nearest;
}

/* Searches the file, and stops at each of its tables. They come in any order, since patchelf moves them. */
static void read_file(struct elf_stream *elf)
{
    Elf64_Ehdr header;
    Elf64_Phdr dynamic = {0};
    uint64_t offset = sizeof header;
    sparse_keep(&elf->kept, elf->source, 0, sizeof header);
    if (!source_read(elf->source, 0, &header, sizeof header))
        return;
    uint64_t segments = header.e_phnum && header.e_phnum <= SEGMENT_LIMIT ? header.e_phoff : 0;
    for (;;) {
        uint64_t table = nearer(INT64_MAX, header.e_shoff, offset);
        table = nearer(table, segments, offset);
        table = nearer(table, dynamic.p_filesz ? dynamic.p_offset : 0, offset);
        if (table == INT64_MAX)
            break;
        read_range(elf, offset, table);
        if (table == header.e_shoff)
            offset = read_section_table(elf, &header);
        else
            offset = table == segments ? read_segment_table(elf, &header, &dynamic) : read_dynamic(elf, &dynamic);
        /* A corrupt header must not hide the section table inside another. */
        if (table < header.e_shoff && offset > header.e_shoff)
            offset = header.e_shoff;
    }
    read_range(elf, offset, elf->source->size);
}

static size_t first_module_from(const struct elf_stream *elf, uint64_t offset)
{
    size_t low = 0, high = elf->module_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (elf->modules[middle].item.offset < offset)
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
        size_t index = first_module_from(elf, item->offset);
        if (index == elf->module_count || elf->modules[index].item.offset != item->offset)
            continue;
        struct module as_read = item->module;
        *item = elf->modules[index].item;
        item->module.parts = as_read.parts;
        item->module.part_count = as_read.part_count;
        if (!standard->error)
            standard->error = elf->modules[index].error;
    }
}

static void add_modules_in(const struct elf_stream *elf, uint64_t offset, uint64_t size, struct inventory *embedded)
{
    for (size_t i = first_module_from(elf, offset);
         i < elf->module_count && elf->modules[i].item.offset - offset < size && !embedded->error; i++)
        inventory_add(elf->arena, embedded, &elf->modules[i].item);
}

static void gather_embedded(const struct elf_stream *elf, const struct source *kept, struct inventory *embedded)
{
    struct parse_error error = {0};
    struct sections sections;
    if (sections_open(&sections, kept, &error) && sections.count == 0)
        add_modules_in(elf, 0, kept->size, embedded);
    for (size_t i = 0; i < sections.count; i++)
        if (section_may_hide_fatbins(&sections, &sections.table[i]))
            add_modules_in(elf, sections.table[i].sh_offset, sections.table[i].sh_size, embedded);
    elf->arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    sections_close(&sections);
}

void elf_stream_read(struct arena *arena, const struct source *source, struct open_budget *budget,
                     struct compiler_scan *compiler, struct elf_contents *contents)
{
    struct elf_stream elf = {
        .arena = arena, .source = source, .budget = budget, .compiler = compiler, .window.source = source};
    struct inventory *standard = &contents->standard;
    read_file(&elf);
    struct source kept = sparse_source(&elf.kept, stream_size(source));
    if (is_over_limit(&elf)) {
        standard->error = arena_printf(arena, "more fatbins and images than the limit of %d", INVENTORY_LIMIT);
    } else if (inventory_read(arena, &kept, standard)) {
        restore_kernels(&elf, standard);
        if (data_is_worth_searching(arena, NULL, standard))
            gather_embedded(&elf, &kept, &contents->embedded);
    }
    contents->links_libtorch = elf.dynamic_missed ? elf.names_libtorch : elf_links_libtorch(arena, &kept);
    arena->exhausted |= elf.kept.arena.exhausted;
    arena_free(&elf.kept.arena);
}

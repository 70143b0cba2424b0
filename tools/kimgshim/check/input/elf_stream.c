/* The table that says where the sections are comes last, when their bytes have gone by. So we keep everything that
 * might turn out to matter, a few dozen bytes for each image, and then run the ordinary reader over what was kept. */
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

/* A few pieces of a file that has streamed past, as a source in which every other byte reads as 0xff. */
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
    ALWAYS_OPENED = 16 * 1024, /* takes in nvcc's link module, and nearly every other without kernels */
    PADDING_LIMIT = 4096,
    PIECE_LIMIT = 2 * INVENTORY_LIMIT,
};

enum landmark {
    LANDMARK_FATBIN,
    LANDMARK_WRAPPER,
    LANDMARK_NAME_END, /* of both sections of fatbins */
    LANDMARK_WRAPPERS_NAME,
    LANDMARK_LIBTORCH,
};

static const struct pattern landmarks[] = {
    [LANDMARK_FATBIN] = {FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE},
    [LANDMARK_WRAPPER] = {WRAPPER_SIGNATURE_OF_LINKED, WRAPPER_SIGNATURE_SIZE},
    [LANDMARK_NAME_END] = {"fatbin", sizeof "fatbin"},
    [LANDMARK_WRAPPERS_NAME] = {SECTION_OF_WRAPPERS, sizeof SECTION_OF_WRAPPERS},
    [LANDMARK_LIBTORCH] = {"\0libtorch", sizeof "libtorch"},
};

/* A whole fatbin that has gone by. */
struct passed {
    struct inventory_item item;
    const char *trouble;
};

/* The stored bytes of the fullest image so far of the fatbin that is going by. */
struct held {
    struct image image;
    unsigned char *bytes;
};

struct pass {
    struct arena *arena;
    const struct source *source;
    bool names_wanted, names_libtorch;
    struct sparse kept;
    struct passed *passed; /* in the order of their offsets */
    size_t passed_count;
    struct window window;
    struct search search;
};

static size_t read_held(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    const struct held *held = source->context;
    if (position < held->image.offset)
        return 0;
    memcpy(buffer, held->bytes + (position - held->image.offset), length);
    return length;
}

static void hold_if_fuller(struct pass *pass, const struct image *image, struct held *held)
{
    struct image rivals[] = {held->image, *image};
    if (module_fullest_image(&(struct module){.images = rivals, .image_count = 2}) != &rivals[1])
        return;
    free(held->bytes);
    *held = (struct held){.image = *image};
    if (image->stored_size > IMAGE_SIZE_LIMIT ||
        (!pass->names_wanted && (image->payload_size > ALWAYS_OPENED || image->stored_size > ALWAYS_OPENED)))
        return;
    held->bytes = malloc(image->stored_size + 1);
    pass->arena->exhausted |= !held->bytes;
    if (held->bytes && !source_read(pass->source, image->offset, held->bytes, image->stored_size)) {
        free(held->bytes);
        held->bytes = NULL;
    }
}

static void note_passed(struct pass *pass, struct inventory_item *item, const struct held *held)
{
    struct inventory troubles = {0};
    struct source source = {.read = read_held, .context = held, .size = held->image.offset + held->image.stored_size};
    if (held->bytes)
        inventory_open(pass->arena, &source, &troubles, item);
    struct passed *passed = arena_grow(pass->arena, pass->passed, pass->passed_count, sizeof *passed);
    if (!passed)
        return;
    passed[pass->passed_count++] = (struct passed){*item, troubles.trouble};
    pass->passed = passed;
}

/* Keeps the zeros after a fatbin and a little more, so that the reader sees what really follows it. */
static void keep_padding(struct pass *pass, uint64_t offset)
{
    size_t length = 0;
    for (const unsigned char *byte;
         length < PADDING_LIMIT && (byte = window_at(&pass->window, offset + length, 1)) && *byte == 0;)
        length++;
    sparse_keep(&pass->kept, pass->source, offset, length + FATBIN_HEADER_SIZE);
}

/* Returns where to search on from. */
static uint64_t pass_fatbin(struct pass *pass, uint64_t offset, uint64_t end)
{
    struct inventory_item item = {.module.format = MODULE_FATBIN, .offset = offset};
    struct held held = {.image.kind = IMAGE_OTHER};
    struct fault fault = {0};
    struct fatbin fatbin;
    sparse_keep(&pass->kept, pass->source, offset, FATBIN_HEADER_SIZE);
    for (bool more = fatbin_open(&fatbin, &pass->window, offset, end, &fault); more && fatbin.next < fatbin.end;) {
        sparse_keep(&pass->kept, pass->source, fatbin.next, FATBIN_ENTRY_HEADER_SIZE);
        more = fatbin_next(&fatbin, pass->arena, &item.module, &fault);
        if (more)
            hold_if_fuller(pass, &item.module.images[item.module.image_count - 1], &held);
    }
    if (fault.kind == FAULT_NONE) {
        note_passed(pass, &item, &held);
        keep_padding(pass, fatbin.end);
    }
    free(held.bytes);
    return item.module.image_count ? fatbin.next : offset + 1;
}

static bool names_libtorch(struct pass *pass, uint64_t offset)
{
    static const char *const endings[] = {".so", "_cpu.so", "_cuda.so", "_python.so"};
    char ending[16] = {0};
    source_read_some(pass->source, offset + landmarks[LANDMARK_LIBTORCH].size, ending, sizeof ending - 1);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static void pass_range(struct pass *pass, uint64_t offset, uint64_t end)
{
    const size_t longest_name = sizeof SECTION_OF_PARTS;
    search_start(&pass->search, pass->source, landmarks, COUNT_OF(landmarks), end);
    for (const struct pattern *found;
         pass->kept.count < PIECE_LIMIT && (found = search_next(&pass->search, &offset));) {
        uint64_t at = offset++;
        switch ((enum landmark)(found - landmarks)) {
        case LANDMARK_FATBIN:
            offset = pass_fatbin(pass, at, end);
            break;
        case LANDMARK_WRAPPER:
            sparse_keep(&pass->kept, pass->source, at, WRAPPER_SIZE);
            break;
        case LANDMARK_NAME_END:
            sparse_keep(&pass->kept, pass->source, at + found->size - longest_name, longest_name);
            break;
        case LANDMARK_WRAPPERS_NAME:
            sparse_keep(&pass->kept, pass->source, at, found->size);
            break;
        case LANDMARK_LIBTORCH:
            pass->names_libtorch |= names_libtorch(pass, at);
            break;
        }
    }
}

/* Returns the table's end. */
static uint64_t pass_section_table(struct pass *pass, const Elf64_Ehdr *header)
{
    Elf64_Shdr first = {0};
    source_read(pass->source, header->e_shoff, &first, sizeof first);
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    size_t size = (count && count <= SECTION_TABLE_LIMIT / sizeof first ? count : 1) * sizeof first;
    sparse_keep(&pass->kept, pass->source, header->e_shoff, size);
    return header->e_shoff + size;
}

static void pass_file(struct pass *pass)
{
    Elf64_Ehdr header;
    uint64_t offset = sizeof header;
    sparse_keep(&pass->kept, pass->source, 0, sizeof header);
    if (!source_read(pass->source, 0, &header, sizeof header))
        return;
    /* The table usually ends the file, but patchelf moves it. */
    if (header.e_shoff >= offset && header.e_shoff < INT64_MAX) {
        pass_range(pass, offset, header.e_shoff);
        offset = pass_section_table(pass, &header);
    }
    pass_range(pass, offset, pass->source->size);
}

static size_t first_passed_from(const struct pass *pass, uint64_t offset)
{
    size_t low = 0, high = pass->passed_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pass->passed[middle].item.offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void restore_kernels(const struct pass *pass, struct inventory *standard)
{
    for (size_t i = 0; i < standard->count; i++) {
        struct inventory_item *item = &standard->items[i];
        size_t index = first_passed_from(pass, item->offset);
        if (index == pass->passed_count || pass->passed[index].item.offset != item->offset)
            continue;
        struct module as_read = item->module;
        *item = pass->passed[index].item;
        item->module.parts = as_read.parts;
        item->module.part_count = as_read.part_count;
        if (!standard->trouble)
            standard->trouble = pass->passed[index].trouble;
    }
}

static void add_passed(const struct pass *pass, uint64_t offset, uint64_t size, struct inventory *outside)
{
    for (size_t i = first_passed_from(pass, offset);
         i < pass->passed_count && pass->passed[i].item.offset - offset < size && !outside->trouble; i++)
        inventory_add(pass->arena, outside, &pass->passed[i].item);
}

static void gather_outside(const struct pass *pass, const struct source *kept, struct inventory *outside)
{
    struct fault fault = {0};
    struct sections sections;
    if (sections_open(&sections, kept, &fault) && sections.count == 0)
        add_passed(pass, 0, kept->size, outside);
    for (size_t i = 0; i < sections.count; i++)
        if (section_may_hide_fatbins(&sections, &sections.table[i]))
            add_passed(pass, sections.table[i].sh_offset, sections.table[i].sh_size, outside);
    pass->arena->exhausted |= fault.kind == FAULT_NO_MEMORY;
    sections_close(&sections);
}

bool one_pass_read(struct arena *arena, const struct source *source, bool names_wanted, struct inventory *standard,
                   struct inventory *outside)
{
    struct pass pass = {.arena = arena, .source = source, .names_wanted = names_wanted, .window.source = source};
    pass_file(&pass);
    struct source kept = sparse_source(&pass.kept, stream_size(source));
    bool found = false;
    if (pass.kept.count >= PIECE_LIMIT) {
        standard->trouble = arena_printf(arena, "more fatbins and images than the limit of %d", INVENTORY_LIMIT);
    } else if (inventory_read(arena, &kept, standard)) {
        restore_kernels(&pass, standard);
        if (inventory_find_kernels(arena, NULL, standard, &found) && !found && !standard->trouble)
            gather_outside(&pass, &kept, outside);
    }
    arena->exhausted |= pass.kept.arena.exhausted;
    arena_free(&pass.kept.arena);
    return pass.names_libtorch;
}

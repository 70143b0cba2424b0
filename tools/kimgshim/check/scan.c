#include "kimgshim/check/scan.h"

#include "base/files.h"
#include "catalog/libraries.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "kimgshim/check/input/input.h"
#include "kimgshim/check/input/search.h"

#include <stdlib.h>

void scan_start(struct file_scan *scan, const struct results *results, const struct input *input)
{
    *scan = (struct file_scan){.source = input->source, .embedded.merged = true};
    const char *real = input->member ? NULL : real_path(&scan->arena, input->path);
    scan->multi_arch = library_is_multi_arch(input->path) || library_is_multi_arch(real);
    scan->names_wanted = !scan->multi_arch || results->options->kernels;
}

void scan_free(struct file_scan *scan)
{
    arena_free(&scan->arena);
    free(scan->buffer);
}

/* Bytes that only begin like a fatbin are skipped without an error, because a data section may hold anything. */
static void search_range(struct arena *arena, const struct source *source, uint64_t offset, uint64_t end,
                         struct inventory *embedded)
{
    static const struct pattern signature = {FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE};
    struct search search;
    struct window window = {.source = source};
    search_start(&search, source, &signature, 1, end);
    while (!embedded->error && !arena->exhausted && search_next(&search, &offset)) {
        struct inventory_item item = {.module.format = MODULE_FATBIN, .offset = offset};
        struct parse_error error = {0};
        struct fatbin fatbin;
        if (fatbin_open(&fatbin, &window, offset, end, &error))
            while (fatbin_next(&fatbin, arena, &item.module, &error))
                continue;
        if (error.kind == PARSE_OK)
            inventory_add(arena, embedded, &item);
        else
            embedded->weight += item.module.image_count;
        offset = item.module.image_count ? fatbin.next : offset + 1;
    }
}

static void search_data(struct arena *arena, const struct source *source, struct inventory *embedded)
{
    struct parse_error error = {0};
    struct sections sections;
    if (sections_open(&sections, source, &error) && sections.count == 0)
        search_range(arena, source, 0, source->size, embedded);
    /* The total searched is limited to the file's size, because a crafted file may have many overlapping sections. */
    uint64_t allowance = source->size;
    for (size_t i = 0; i < sections.count; i++) {
        const Elf64_Shdr *section = &sections.table[i];
        if (section_may_hide_fatbins(&sections, section) &&
            source_holds(source, section->sh_offset, section->sh_size) &&
            !__builtin_sub_overflow(allowance, section->sh_size, &allowance))
            search_range(arena, source, section->sh_offset, section->sh_offset + section->sh_size, embedded);
        if (allowance > source->size)
            break;
    }
    arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    sections_close(&sections);
}

/* Moves a member's modules into the whole file's inventory. `shift` is the member's offset. */
static void merge(struct file_scan *scan, struct inventory *from, const char *object, uint64_t shift,
                  struct inventory *to)
{
    if (from->error && !to->error)
        to->error = object ? arena_printf(&scan->arena, "%s: %s", object, from->error) : from->error;
    if (!object) {
        from->error = to->error;
        from->merged = to->merged;
        *to = *from;
        return;
    }
    for (size_t i = 0; i < from->count; i++) {
        for (size_t k = 0; k < from->items[i].module.image_count; k++)
            from->items[i].module.images[k].offset += shift;
        inventory_add(&scan->arena, to, &from->items[i]);
    }
}

static void note_object(struct file_scan *scan, const char *name)
{
    struct archive_object *objects = arena_grow(&scan->arena, scan->objects, scan->object_count, sizeof *objects);
    if (!objects)
        return;
    objects[scan->object_count++] = (struct archive_object){arena_strdup(&scan->arena, name), scan->standard.count};
    scan->objects = objects;
}

void scan_add_elf(struct file_scan *scan, const struct input *input, const char *object)
{
    struct inventory standard = {0}, embedded = {0};
    if (input->seekable) {
        bool found = false;
        if (inventory_read(&scan->arena, &input->source, &standard) &&
            inventory_find_kernels(&scan->arena, &input->source, &standard, &found) && !found && !standard.error)
            search_data(&scan->arena, &input->source, &embedded);
    } else {
        scan->streamed = true;
        scan->links_libtorch |= elf_stream_read(&scan->arena, &input->source, scan->names_wanted, &standard, &embedded);
    }
    if (object && standard.count)
        note_object(scan, object);
    uint64_t shift = input->seekable ? input->source.start - scan->source.start : 0;
    merge(scan, &standard, object, shift, &scan->standard);
    merge(scan, &embedded, object, shift, &scan->embedded);
}

static bool take_into_memory(struct file_scan *scan)
{
    struct text bytes = {0};
    bool whole = source_read_all(&scan->source, IMAGE_SIZE_LIMIT, &bytes);
    scan->buffer = bytes.data;
    scan->source = source_of_bytes(bytes.data, bytes.length);
    scan->arena.exhausted |= bytes.failed;
    if (!whole)
        scan->standard.error = "it is larger than the limit of 1 GiB";
    return whole;
}

bool scan_add_bare(struct file_scan *scan, const struct input *input)
{
    struct inventory_item item = {0};
    if ((!input->seekable && !take_into_memory(scan)) || !module_read(&scan->arena, &scan->source, 0, &item.module))
        return true;
    if (item.module.format == MODULE_UNRECOGNISED)
        return false;
    if (item.module.format == MODULE_FATBIN)
        inventory_read_fatbins(&scan->arena, &scan->source, 0, scan->source.size, &scan->standard);
    else if (item.module.corruption)
        scan->standard.error = item.module.corruption;
    else
        inventory_add(&scan->arena, &scan->standard, &item);
    return true;
}

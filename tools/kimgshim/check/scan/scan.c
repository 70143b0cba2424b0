#include "kimgshim/check/scan/scan.h"

#include "base/files.h"
#include "base/util.h"
#include "image/elf.h"
#include "image/embedded.h"
#include "image/fatbin.h"
#include "kimgshim/check/input/elf_stream.h"
#include "kimgshim/check/scan/bare_images.h"
#include "kimgshim/check/scan/search.h"
#include "verdict/library.h"

#include <stdlib.h>

void scan_start(struct file_scan *scan, const struct results *results, const struct input *input)
{
    *scan = (struct file_scan){.source = input->source, .embedded.merged = true};
    scan->budget = open_budget_of(results->options, input->source.size);
}

void scan_free(struct file_scan *scan)
{
    arena_free(&scan->arena);
    free(scan->buffer);
}

/* Bytes that only begin like a fatbin are skipped without an error, because a data section may hold anything. Returns
 * the offset at which the search should continue. */
static uint64_t add_fatbin(struct arena *arena, struct window *window, uint64_t offset, uint64_t end,
                           struct inventory *embedded)
{
    struct inventory_item item = {.module.format = MODULE_FATBIN, .offset = offset};
    struct parse_error error = {0};
    struct fatbin fatbin;
    if (fatbin_open(&fatbin, window, offset, end, &error))
        while (fatbin_next(&fatbin, arena, &item.module, &error))
            continue;
    if (error.kind == PARSE_OK)
        inventory_add(arena, embedded, &item);
    else
        embedded->weight += item.module.image_count;
    return item.module.image_count ? fatbin.next : offset + 1;
}

static void search_range(struct file_scan *scan, const struct source *source, uint64_t offset, uint64_t end,
                         struct inventory *embedded)
{
    enum {
        FATBIN,
        CUBIN,
        PTX,
        FIRST_COMPILER_MARK,
    };
    static const struct pattern patterns[] = {
        [FATBIN] = PATTERN(FATBIN_SIGNATURE), [CUBIN] = PATTERN(EMBEDDED_CUBIN_START),
        [PTX] = PATTERN(EMBEDDED_PTX_START),  [FIRST_COMPILER_MARK] = PATTERN(COMPILER_RELEASE_MARK),
        PATTERN(COMPILER_STUB_MARK),
    };
    struct arena *arena = &scan->arena;
    struct search search;
    struct window window = {.source = source};
    search_start(&search, source, patterns, scan->compiler.compiler.name ? COUNT_OF(patterns) : FIRST_COMPILER_MARK,
                 end);
    for (const struct pattern *found;
         !embedded->error && !arena->exhausted && (found = search_next(&search, &offset));) {
        struct inventory_item item;
        if (found == &patterns[FATBIN])
            offset = add_fatbin(arena, &window, offset, end, embedded);
        else if (found >= &patterns[FIRST_COMPILER_MARK])
            compiler_read_mark(&scan->compiler, source, offset++);
        else if (found == &patterns[CUBIN] ? embedded_read_cubin(arena, source, true, &offset, end, &item)
                                           : embedded_read_ptx(arena, source, &offset, end, &item))
            inventory_add(arena, embedded, &item);
    }
}

static void search_data(struct file_scan *scan, const struct source *source, struct inventory *embedded)
{
    struct parse_error error = {0};
    struct sections sections;
    if (sections_open(&sections, source, &error) && sections.count == 0)
        search_range(scan, source, 0, source->size, embedded);
    /* The total searched is limited to the file's size, because a crafted file may have many overlapping sections. */
    uint64_t allowance = source->size;
    for (size_t i = 0; i < sections.count; i++) {
        const Elf64_Shdr *section = &sections.table[i];
        if (section_may_hide_fatbins(&sections, section) &&
            source_holds(source, section->sh_offset, section->sh_size) &&
            !__builtin_sub_overflow(allowance, section->sh_size, &allowance))
            search_range(scan, source, section->sh_offset, section->sh_offset + section->sh_size, embedded);
        if (allowance > source->size)
            break;
    }
    scan->arena.exhausted |= error.kind == PARSE_NO_MEMORY;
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

static void open_for_toolkits(struct file_scan *scan, const struct source *source, struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        if (open_budget_take_for_toolkit(&scan->budget, &inventory->items[i]))
            inventory_open(&scan->arena, source, inventory, &inventory->items[i]);
}

/* A large module is usually taken to hold kernels, unread. But a static archive may be a library of device functions
 * with no kernel at all, as a stream would find. */
static void open_until_kernel(struct file_scan *scan, const struct source *source, struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count && !scan->kernel_seen; i++) {
        struct inventory_item *item = &inventory->items[i];
        if (!item->opened && open_budget_take(&scan->budget, item))
            inventory_open(&scan->arena, source, inventory, item);
        scan->kernel_seen = item->has_kernels == PRESENCE_YES;
    }
}

/* The counterpart of elf_stream_read. */
static void read_seekable(struct file_scan *scan, const struct source *source, bool in_archive,
                          struct elf_contents *contents)
{
    struct inventory *standard = &contents->standard;
    if (!inventory_read(&scan->arena, source, standard))
        return;
    open_for_toolkits(scan, source, standard);
    if (in_archive)
        open_until_kernel(scan, source, standard);
    if (data_is_worth_searching(&scan->arena, source, standard)) {
        search_data(scan, source, &contents->embedded);
        open_for_toolkits(scan, source, &contents->embedded);
    }
    if (standard->count || contents->embedded.count)
        contents->links_libtorch = elf_links_libtorch(&scan->arena, source);
}

/* A link's own name may say nothing, so on disk the file's real name comes first. */
static struct compiler_scan compiler_named(struct arena *arena, const struct input *input)
{
    const char *real = input->member ? NULL : real_path(arena, input->path);
    struct compiler_scan by_real_name = compiler_scan_of(real ? real : "");
    return by_real_name.compiler.name ? by_real_name : compiler_scan_of(input->path);
}

void scan_add_elf(struct file_scan *scan, const struct input *input, const char *object)
{
    struct elf_contents contents = {0};
    if (!object)
        scan->compiler = compiler_named(&scan->arena, input);
    if (input->seekable)
        read_seekable(scan, &input->source, object != NULL, &contents);
    else
        elf_stream_read(&scan->arena, &input->source, &scan->budget, &scan->compiler, &contents);
    /* A compiler whose file is damaged is reported for that alone. */
    if (contents.standard.error)
        scan->compiler = (struct compiler_scan){0};
    bare_images_arrange(&scan->arena, input->seekable ? &input->source : NULL, &contents.embedded);
    /* Bare images beside nvcc's kernels must load too, as in a Rust program that links a CUDA library. */
    for (size_t i = 0; !object && contents.standard.count && !contents.embedded.merged && i < contents.embedded.count;
         i++)
        inventory_add(&scan->arena, &contents.standard, &contents.embedded.items[i]);
    /* A stream opens more modules than a file on disk, so the oldest toolkit seen would differ between them. */
    inventory_assume_toolkits(&contents.standard);
    inventory_assume_toolkits(&contents.embedded);
    scan->streamed |= !input->seekable;
    scan->links_libtorch |= contents.links_libtorch;
    if (object && contents.standard.count)
        note_object(scan, object);
    uint64_t shift = input->seekable ? input->source.start - scan->source.start : 0;
    merge(scan, &contents.standard, object, shift, &scan->standard);
    merge(scan, &contents.embedded, object, shift, &scan->embedded);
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

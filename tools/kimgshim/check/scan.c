#include "kimgshim/check/scan.h"

#include "base/files.h"
#include "base/util.h"
#include "catalog/libraries.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "kimgshim/check/input/input.h"
#include "kimgshim/check/input/search.h"

#include <stdlib.h>

void code_start(struct code *code, const struct survey *survey, const struct input *input)
{
    *code = (struct code){.source = input->source, .outside.pooled = true};
    const char *real = input->member ? NULL : real_path(&code->arena, input->path);
    code->dispatches = library_dispatches(input->path) || library_dispatches(real);
    code->names_wanted = !code->dispatches || survey->request->kernels;
}

void code_free(struct code *code)
{
    arena_free(&code->arena);
    free(code->buffer);
}

/* Bytes that only begin like a fatbin are passed over: out here they may be anything. */
static void search_range(struct arena *arena, const struct source *source, uint64_t offset, uint64_t end,
                         struct inventory *outside)
{
    static const struct pattern signature = {FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE};
    struct search search;
    struct window window = {.source = source};
    search_start(&search, source, &signature, 1, end);
    while (!outside->trouble && !arena->exhausted && search_next(&search, &offset)) {
        struct inventory_item item = {.module.format = MODULE_FATBIN, .offset = offset};
        struct fault fault = {0};
        struct fatbin fatbin;
        if (fatbin_open(&fatbin, &window, offset, end, &fault))
            while (fatbin_next(&fatbin, arena, &item.module, &fault))
                continue;
        if (fault.kind == FAULT_NONE)
            inventory_add(arena, outside, &item);
        else
            outside->weight += item.module.image_count;
        offset = item.module.image_count ? fatbin.next : offset + 1;
    }
}

static void search_data(struct arena *arena, const struct source *source, struct inventory *outside)
{
    struct fault fault = {0};
    struct sections sections;
    if (sections_open(&sections, source, &fault) && sections.count == 0)
        search_range(arena, source, 0, source->size, outside);
    /* Sections may overlap, so this also bounds the work on a file that was made to waste it. */
    uint64_t allowance = source->size;
    for (size_t i = 0; i < sections.count; i++) {
        const Elf64_Shdr *section = &sections.table[i];
        if (section_may_hide_fatbins(&sections, section) &&
            source_holds(source, section->sh_offset, section->sh_size) &&
            !__builtin_sub_overflow(allowance, section->sh_size, &allowance))
            search_range(arena, source, section->sh_offset, section->sh_offset + section->sh_size, outside);
        if (allowance > source->size)
            break;
    }
    arena->exhausted |= fault.kind == FAULT_NO_MEMORY;
    sections_close(&sections);
}

/* Moves a member's modules into the whole file's inventory. `shift` is the member's offset. */
static void merge(struct code *code, struct inventory *from, const char *object, uint64_t shift, struct inventory *to)
{
    if (from->trouble && !to->trouble)
        to->trouble = object ? arena_printf(&code->arena, "%s: %s", object, from->trouble) : from->trouble;
    if (!object) {
        from->trouble = to->trouble;
        from->pooled = to->pooled;
        *to = *from;
        return;
    }
    for (size_t i = 0; i < from->count; i++) {
        for (size_t k = 0; k < from->items[i].module.image_count; k++)
            from->items[i].module.images[k].offset += shift;
        inventory_add(&code->arena, to, &from->items[i]);
    }
}

static void note_object(struct code *code, const char *name)
{
    struct object *objects = arena_grow(&code->arena, code->objects, code->object_count, sizeof *objects);
    if (!objects)
        return;
    objects[code->object_count++] = (struct object){arena_strdup(&code->arena, name), code->standard.count};
    code->objects = objects;
}

void code_add_elf(struct code *code, const struct input *input, const char *object)
{
    struct inventory standard = {0}, outside = {0};
    if (input->seekable) {
        bool found = false;
        if (inventory_read(&code->arena, &input->source, &standard) &&
            inventory_find_kernels(&code->arena, &input->source, &standard, &found) && !found && !standard.trouble)
            search_data(&code->arena, &input->source, &outside);
    } else {
        code->streamed = true;
        code->links_libtorch |= one_pass_read(&code->arena, &input->source, code->names_wanted, &standard, &outside);
    }
    if (object && standard.count)
        note_object(code, object);
    uint64_t shift = input->seekable ? input->source.start - code->source.start : 0;
    merge(code, &standard, object, shift, &code->standard);
    merge(code, &outside, object, shift, &code->outside);
}

static bool take_into_memory(struct code *code)
{
    struct text bytes = {0};
    bool whole = source_read_all(&code->source, IMAGE_SIZE_LIMIT, &bytes);
    code->buffer = bytes.data;
    code->source = source_of_bytes(bytes.data, bytes.length);
    code->arena.exhausted |= bytes.failed;
    if (!whole)
        code->standard.trouble = "it is larger than the limit of 1 GiB";
    return whole;
}

bool code_add_bare(struct code *code, const struct input *input)
{
    struct inventory_item item = {0};
    if ((!input->seekable && !take_into_memory(code)) || !module_read(&code->arena, &code->source, 0, &item.module))
        return true;
    if (item.module.format == MODULE_UNRECOGNISED)
        return false;
    if (item.module.format == MODULE_FATBIN)
        inventory_read_fatbins(&code->arena, &code->source, 0, code->source.size, &code->standard);
    else if (item.module.damage)
        code->standard.trouble = item.module.damage;
    else
        inventory_add(&code->arena, &code->standard, &item);
    return true;
}

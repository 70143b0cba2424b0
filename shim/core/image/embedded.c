#include "image/embedded.h"

#include "base/text.h"
#include "image/cubin.h"
#include "image/ptx.h"

#include <string.h>

enum {
    /* The PTX reader sees that its text has ended only after it has taken the first few bytes of what follows. */
    PTX_OVERSHOOT = 16,
    /* Libraries test the driver with an empty kernel. PTX up to this architecture loads on every GPU, so leaving such a
     * kernel out hides no failure. */
    LAST_PROBE_SM = 50,
};

/* `item` has its `offset` and `kernels` already. */
static bool finish_item(struct arena *arena, struct image *image, struct inventory_item *item)
{
    image->offset = item->offset;
    item->module = (struct module){.format = image->kind == IMAGE_CUBIN ? MODULE_CUBIN : MODULE_PTX,
                                   .images = arena_copy(arena, image, 1, sizeof *image),
                                   .image_count = 1};
    item->opened = true;
    item->has_kernels = item->kernels.count ? PRESENCE_YES : PRESENCE_NO;
    return item->module.images != NULL;
}

/* A cubin whose size is learnt in two steps: the header locates the tables, and sections may lie after those. */
struct growing_cubin {
    struct source rest;   /* from the cubin's start to the end of the data */
    struct source source; /* the part of `rest` that is known to belong to the cubin */
    bool seekable;
    struct text copy; /* holds `source`, unless `seekable` */
};

static bool grow_to(struct growing_cubin *cubin, uint64_t size)
{
    if (size > IMAGE_SIZE_LIMIT || size > cubin->rest.size)
        return false;
    if (cubin->seekable) {
        cubin->source = source_slice(&cubin->rest, 0, size);
        return true;
    }
    struct text *copy = &cubin->copy;
    if (!text_reserve(copy, size - copy->length))
        return false;
    copy->length += source_read_some(&cubin->rest, copy->length, copy->data + copy->length, size - copy->length);
    cubin->source = source_of_bytes(copy->data, copy->length);
    return copy->length == size;
}

/* False unless the data start with a cubin's header, and hold all that it claims. */
static bool measure_cubin(struct growing_cubin *cubin)
{
    Elf64_Ehdr header;
    if (!source_read(&cubin->rest, 0, &header, sizeof header) || !is_cubin(&header, sizeof header) ||
        header.e_ehsize != sizeof header || header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shnum == 0 ||
        header.e_shoff > IMAGE_SIZE_LIMIT || header.e_phoff > IMAGE_SIZE_LIMIT ||
        !grow_to(cubin, cubin_size(&header, header.e_shnum)))
        return false;
    struct window table = {.source = &cubin->source};
    uint64_t size = cubin->source.size;
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        const unsigned char *bytes = window_at(&table, header.e_shoff + i * sizeof section, sizeof section);
        if (!bytes)
            return false;
        memcpy(&section, bytes, sizeof section);
        /* Some of NVIDIA's own types of section have a size but no bytes, so only the standard types count. */
        bool has_bytes = section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOOS;
        if (has_bytes && source_holds(&cubin->rest, section.sh_offset, section.sh_size) &&
            section.sh_offset + section.sh_size > size)
            size = section.sh_offset + section.sh_size;
    }
    return grow_to(cubin, size);
}

bool embedded_read_cubin(struct arena *arena, const struct source *source, bool seekable, uint64_t *offset,
                         uint64_t end, struct inventory_item *item)
{
    *item = (struct inventory_item){.offset = *offset};
    struct growing_cubin cubin = {.rest = source_slice(source, *offset, end - *offset), .seekable = seekable};
    struct parse_error error = {0};
    struct image image;
    bool read = measure_cubin(&cubin) && cubin_describe(&cubin.source, &image, &error) &&
                image_kernels(arena, &cubin.source, &image, &item->kernels, &error);
    *offset += cubin.source.size ? cubin.source.size : 1;
    arena->exhausted |= error.kind == PARSE_NO_MEMORY || cubin.copy.failed;
    text_free(&cubin.copy);
    return read && finish_item(arena, &image, item);
}

struct ptx_kernels {
    struct arena *arena;
    struct strings *names;
};

static bool add_kernel(void *context, enum definition definition, const char *name, struct parse_error *error)
{
    (void)definition;
    struct ptx_kernels *kernels = context;
    return strings_add(kernels->arena, kernels->names, name) || parse_error_no_memory(error);
}

bool embedded_read_ptx(struct arena *arena, const struct source *source, uint64_t *offset, uint64_t end,
                       struct inventory_item *item)
{
    *item = (struct inventory_item){.offset = *offset};
    struct source text = source_slice(source, *offset, end - *offset);
    struct ptx_kernels kernels = {arena, &item->kernels};
    struct parse_error error = {0};
    struct image image;
    struct ptx_extent extent;
    bool read = ptx_read_embedded(&text, &image, &(struct definition_visitor){add_kernel, &kernels}, &extent, &error);
    *offset += extent.bytes_read > PTX_OVERSHOOT ? extent.bytes_read - PTX_OVERSHOOT : 1;
    arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    if (!read || item->kernels.count == 0 || (extent.does_nothing && image.sm <= LAST_PROBE_SM))
        return false;
    return finish_item(arena, &image, item);
}

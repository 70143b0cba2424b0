#include "image/embedded.h"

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
    item->has_kernels = item->kernels.count ? PRESENCE_YES : PRESENCE_NO;
    return item->module.images != NULL;
}

/* The size of the cubin that starts the data; 0 unless they hold all that its header claims. */
static uint64_t measure_cubin(const struct source *rest)
{
    Elf64_Ehdr header;
    if (!source_read(rest, 0, &header, sizeof header) || !is_cubin(&header, sizeof header) ||
        header.e_ehsize != sizeof header || header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shnum == 0 ||
        header.e_shoff > IMAGE_SIZE_LIMIT || header.e_phoff > IMAGE_SIZE_LIMIT ||
        cubin_size(&header, header.e_shnum) > rest->size)
        return 0;
    struct window table = {.source = rest};
    uint64_t size = cubin_size(&header, header.e_shnum);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        const unsigned char *bytes = window_at(&table, header.e_shoff + i * sizeof section, sizeof section);
        if (!bytes)
            return 0;
        memcpy(&section, bytes, sizeof section);
        /* Some of NVIDIA's own types of section have a size but no bytes, so only the standard types count. */
        bool has_bytes = section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOOS;
        if (has_bytes && source_holds(rest, section.sh_offset, section.sh_size) &&
            section.sh_offset + section.sh_size > size)
            size = section.sh_offset + section.sh_size;
    }
    return size;
}

bool embedded_read_cubin(struct arena *arena, const struct source *source, uint64_t *offset, uint64_t end,
                         struct inventory_item *item)
{
    *item = (struct inventory_item){.offset = *offset};
    struct source rest = source_slice(source, *offset, end - *offset);
    struct source cubin = source_slice(&rest, 0, measure_cubin(&rest));
    struct parse_error error = {0};
    struct image image;
    bool read = cubin.size && cubin.size <= IMAGE_SIZE_LIMIT && cubin_read(&cubin, &image, NULL, &error) &&
                image_kernels(arena, &cubin, &image, &item->kernels, &error);
    *offset += cubin.size ? cubin.size : 1;
    arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    return read && finish_item(arena, &image, item);
}

bool embedded_read_ptx(struct arena *arena, const struct source *source, uint64_t *offset, uint64_t end,
                       struct inventory_item *item)
{
    *item = (struct inventory_item){.offset = *offset};
    struct source text = source_slice(source, *offset, end - *offset);
    struct parse_error error = {0};
    struct image image;
    struct ptx_extent extent;
    bool read = ptx_read_embedded(arena, &text, &image, &item->kernels, &extent, &error);
    *offset += extent.bytes_read > PTX_OVERSHOOT ? extent.bytes_read - PTX_OVERSHOOT : 1;
    arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    if (!read || item->kernels.count == 0 || (extent.does_nothing && image.sm <= LAST_PROBE_SM))
        return false;
    return finish_item(arena, &image, item);
}

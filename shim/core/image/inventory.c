#include "image/inventory.h"

#include "base/util.h"
#include "image/bytes.h"
#include "image/elf.h"
#include "image/fatbin.h"

#include <inttypes.h>
#include <string.h>

enum {
    MERGED_IMAGE_LIMIT = 256 /* real libraries have a few dozen distinct images */
};

bool inventory_add(struct arena *arena, struct inventory *inventory, const struct inventory_item *item)
{
    struct parse_error error = {0};
    inventory->weight += 1 + item->module.image_count;
    if (inventory->weight > INVENTORY_LIMIT) {
        parse_error_set(&error, PARSE_UNSUPPORTED, "more fatbins and images than the limit of %d", INVENTORY_LIMIT);
        return inventory_note(arena, inventory, &error);
    }
    struct inventory_item *items = arena_grow(arena, inventory->items, inventory->count, sizeof *items);
    if (!items)
        return false;
    items[inventory->count++] = *item;
    inventory->items = items;
    return true;
}

bool inventory_note(struct arena *arena, struct inventory *inventory, const struct parse_error *error)
{
    if (error->kind == PARSE_OK || (inventory->error && error->kind != PARSE_NO_MEMORY))
        return true;
    inventory->error = parse_error_keep(arena, error);
    return inventory->error != NULL;
}

/* Skips the zeros between fatbins: clang ends each one with a NUL, and the linker adds padding after that. */
static uint64_t skip_zeros(struct window *window, uint64_t offset, uint64_t end)
{
    for (const unsigned char *byte; offset < end && (byte = window_at(window, offset, 1));)
        for (const unsigned char *last = window->bytes + window->length; byte < last; byte++, offset++)
            if (*byte)
                return offset;
    return offset;
}

bool inventory_read_fatbins(struct arena *arena, const struct source *source, uint64_t offset, uint64_t end,
                            struct inventory *inventory)
{
    struct parse_error error = {0};
    struct window window = {.source = source};
    while (error.kind == PARSE_OK && inventory->weight <= INVENTORY_LIMIT &&
           (offset = skip_zeros(&window, offset, end)) < end) {
        struct inventory_item item = {.module.format = MODULE_FATBIN, .offset = offset};
        struct fatbin fatbin;
        if (fatbin_open(&fatbin, &window, offset, end, &error))
            while (fatbin_next(&fatbin, arena, &item.module, &error))
                continue;
        if (error.kind == PARSE_OK && !inventory_add(arena, inventory, &item))
            return false;
        offset = fatbin.end;
    }
    return inventory_note(arena, inventory, &error);
}

static bool read_fatbins(struct arena *arena, const struct sections *sections, const Elf64_Shdr *section,
                         struct inventory *inventory)
{
    struct parse_error error = {0};
    if (!section_is_whole(sections, section, &error))
        return inventory_note(arena, inventory, &error);
    return inventory_read_fatbins(arena, sections->source, section->sh_offset, section->sh_offset + section->sh_size,
                                  inventory);
}

/* Separately compiled (-rdc) code keeps its parts in the file, beside the module that was linked from them. */

enum {
    LINKS_LIMIT = 1024 /* a library has one, or one for each static library that went into it */
};

/* The file offsets of the fatbins that wrappers mark as device-linked. Starts as {0}. */
struct linked {
    uint64_t *offsets;
    size_t count;
    bool unresolved; /* a further linked fatbin exists, but its address is set by a relocation */
};

/* Adds the fatbin at a wrapper's `address`, which should lie in the section `modules`. False when memory ran out. */
static bool linked_add(struct arena *arena, struct linked *linked, const Elf64_Shdr *modules, uint64_t address)
{
    if (address == 0 || address - modules->sh_addr >= modules->sh_size || linked->count == LINKS_LIMIT) {
        linked->unresolved = true;
        return true;
    }
    uint64_t *offsets = arena_grow(arena, linked->offsets, linked->count, sizeof *offsets);
    if (!offsets)
        return false;
    offsets[linked->count++] = modules->sh_offset + (address - modules->sh_addr);
    linked->offsets = offsets;
    return true;
}

static bool has_image_for(const struct module *module, unsigned sm)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].sm == sm)
            return true;
    return false;
}

/* A linked module holds only machine code, for the architectures of its parts. */
static bool looks_linked_from(const struct module *module, const struct module *part)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].kind != IMAGE_CUBIN)
            return false;
    return module->image_count && has_image_for(part, module->images[0].sm);
}

static bool is_linked(const struct linked *linked, const struct inventory_item *item, const struct inventory *parts)
{
    for (size_t i = 0; i < linked->count; i++)
        if (linked->offsets[i] == item->offset)
            return true;
    return linked->unresolved && looks_linked_from(&item->module, &parts->items[0].module);
}

/* Attaches the parts to the linked modules. Parts that nothing has linked yet become modules of their own. */
static bool linked_join(struct arena *arena, const struct linked *linked, const struct inventory *parts,
                        struct inventory *inventory)
{
    if (!inventory->error)
        inventory->error = parts->error;
    if (parts->count == 0)
        return true;
    if (linked->count == 0 && !linked->unresolved) {
        for (size_t i = 0; i < parts->count; i++)
            if (!inventory_add(arena, inventory, &parts->items[i]))
                return false;
        return true;
    }

    /* Each linked module gets all the parts, because the list of its own parts is written only when the program
     * starts. */
    struct module *modules = arena_alloc(arena, parts->count, sizeof *modules);
    if (!modules)
        return false;
    for (size_t i = 0; i < parts->count; i++)
        modules[i] = parts->items[i].module;
    for (size_t i = 0, links = 0; i < inventory->count && links < LINKS_LIMIT; i++) {
        if (is_linked(linked, &inventory->items[i], parts)) {
            inventory->items[i].module.parts = modules;
            inventory->items[i].module.part_count = parts->count;
            links++;
        }
    }
    return true;
}

static bool read_wrappers(struct arena *arena, const struct sections *sections, const Elf64_Shdr *modules,
                          struct linked *linked)
{
    const Elf64_Shdr *section = section_named(sections, SECTION_OF_WRAPPERS);
    if (!section)
        return true;
    struct source wrappers = source_slice(sections->source, section->sh_offset, section->sh_size);
    struct window window = {.source = &wrappers};
    const unsigned char *wrapper;
    for (uint64_t at = 0; (wrapper = window_at(&window, at, WRAPPER_SIZE)); at += sizeof(uint64_t))
        if (memcmp(wrapper, WRAPPER_SIGNATURE_OF_LINKED, WRAPPER_SIGNATURE_SIZE) == 0 &&
            !linked_add(arena, linked, modules, le64(wrapper + WRAPPER_FATBIN_ADDRESS)))
            return false;
    return true;
}

/* A file of debugging information has the sections' headers but not their bytes, so such a section counts as absent. */
static const Elf64_Shdr *section_with_bytes(const struct sections *sections, const char *name)
{
    const Elf64_Shdr *section = section_named(sections, name);
    return section && section->sh_type != SHT_NOBITS ? section : NULL;
}

static bool read_sections(struct arena *arena, const struct sections *sections, struct inventory *inventory)
{
    const Elf64_Shdr *modules = section_with_bytes(sections, SECTION_OF_MODULES);
    const Elf64_Shdr *relocatable = section_with_bytes(sections, SECTION_OF_PARTS);
    if (modules && !read_fatbins(arena, sections, modules, inventory))
        return false;
    if (!relocatable)
        return true;
    struct inventory parts = {0};
    struct linked linked = {0};
    return read_fatbins(arena, sections, relocatable, &parts) &&
           (!modules || read_wrappers(arena, sections, modules, &linked)) &&
           linked_join(arena, &linked, &parts, inventory);
}

bool inventory_read(struct arena *arena, const struct source *source, struct inventory *inventory)
{
    *inventory = (struct inventory){0};
    struct parse_error error = {0};
    struct sections sections;
    bool done = sections_open(&sections, source, &error) ? read_sections(arena, &sections, inventory)
                                                         : inventory_note(arena, inventory, &error);
    sections_close(&sections);
    return done;
}

uint64_t inventory_cost(const struct inventory_item *item)
{
    const struct image *image = item->opened ? NULL : module_fullest_image(&item->module);
    return image ? image_unpacked_size(image) : 0;
}

bool inventory_open(struct arena *arena, const struct source *source, struct inventory *inventory,
                    struct inventory_item *item)
{
    const struct image *image = item->opened ? NULL : module_fullest_image(&item->module);
    item->opened = true;
    if (!image)
        return true;
    struct parse_error error = {0};
    struct image opened = *image;
    if (!image_kernels(arena, source, &opened, &item->kernels, &error))
        return inventory_note(arena, inventory, &error);
    /* All the cubins in a module come from one toolkit. */
    for (size_t i = 0; i < item->module.image_count; i++)
        if (item->module.images[i].kind == IMAGE_CUBIN)
            item->module.images[i].toolkit = opened.toolkit;
    item->has_kernels = item->kernels.count ? PRESENCE_YES : PRESENCE_NO;
    return true;
}

/* 0 unless the image that inventory_open reads is a cubin of this code version, and has been read. */
static unsigned toolkit_for_version(const struct module *module, unsigned version)
{
    const struct image *fullest = module_fullest_image(module);
    return fullest && fullest->kind == IMAGE_CUBIN && fullest->version == version ? fullest->toolkit : 0;
}

/* Only the major release decides whether a cubin loads. The result is the oldest toolkit seen of the commonest one. */
static unsigned commonest_toolkit(const struct inventory *inventory, unsigned version)
{
    struct {
        size_t count;
        unsigned oldest;
    } majors[100] = {0}, *commonest = majors;
    for (size_t i = 0; i < inventory->count; i++) {
        unsigned toolkit = toolkit_for_version(&inventory->items[i].module, version), major = toolkit / 10;
        if (toolkit && major < COUNT_OF(majors) && (majors[major].count++ == 0 || toolkit < majors[major].oldest))
            majors[major].oldest = toolkit;
    }
    for (size_t major = 0; major < COUNT_OF(majors); major++)
        if (majors[major].count > commonest->count)
            commonest = &majors[major];
    return commonest->oldest;
}

/* The two code versions are kept apart, because CUDA 13's libraries also hold some cubins of the older one. */
void inventory_assume_toolkits(struct inventory *inventory)
{
    unsigned for_abi_7 = commonest_toolkit(inventory, CODE_VERSION_ABI_8 - 1);
    unsigned for_abi_8 = commonest_toolkit(inventory, CODE_VERSION_ABI_8);
    for (size_t i = 0; i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        for (struct image *image = module->images; image && image < module->images + module->image_count; image++)
            if (image->kind == IMAGE_CUBIN && !image->toolkit)
                image->toolkit = image->version >= CODE_VERSION_ABI_8 ? for_abi_8 : for_abi_7;
    }
}

bool images_are_alike(const struct image *a, const struct image *b)
{
    return a->kind == b->kind && a->sm == b->sm && a->suffix == b->suffix && a->version == b->version &&
           a->compression == b->compression && a->concatenated == b->concatenated && a->toolkit / 10 == b->toolkit / 10;
}

static bool comes_before(const struct image *a, const struct image *b)
{
    for (size_t i = 0; a->kind != b->kind && i < COUNT_OF(image_kind_order); i++)
        if (image_kind_order[i] == a->kind || image_kind_order[i] == b->kind)
            return image_kind_order[i] == a->kind;
    return a->sm != b->sm ? a->sm < b->sm : a->suffix < b->suffix;
}

static void merge_images(const struct module *module, struct module *merged)
{
    for (size_t i = 0; i < module->image_count && merged->image_count < MERGED_IMAGE_LIMIT; i++) {
        const struct image *image = &module->images[i];
        size_t at = 0;
        while (at < merged->image_count && !images_are_alike(image, &merged->images[at]) &&
               !comes_before(image, &merged->images[at]))
            at++;
        if (at < merged->image_count && images_are_alike(image, &merged->images[at]))
            continue;
        memmove(&merged->images[at + 1], &merged->images[at], (merged->image_count++ - at) * sizeof *image);
        merged->images[at] = *image;
    }
}

bool inventory_merge(struct arena *arena, const struct inventory *inventory, struct module *merged)
{
    *merged = (struct module){.format = inventory->count == 1 ? inventory->items[0].module.format : MODULE_FATBIN};
    merged->images = arena_alloc(arena, MERGED_IMAGE_LIMIT, sizeof *merged->images);
    if (!merged->images)
        return false;
    const struct module *merged_parts = NULL;
    for (size_t i = 0; i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        merge_images(module, merged);
        if (module->part_count == 0 || module->parts == merged_parts)
            continue;
        merged_parts = module->parts;
        for (size_t part = 0; part < module->part_count; part++)
            merge_images(&module->parts[part], merged);
    }
    return true;
}

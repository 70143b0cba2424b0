#include "image/linking.h"

enum {
    LINKS_LIMIT = 1024 /* a library has one, or one for each static library that went into it */
};

bool linked_add(struct arena *arena, struct linked *linked, const Elf64_Shdr *modules, uint64_t address)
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

/* A link gives machine code alone, and for the architectures of its parts. */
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

bool linked_join(struct arena *arena, const struct linked *linked, const struct inventory *parts,
                 struct inventory *inventory)
{
    if (!inventory->trouble)
        inventory->trouble = parts->trouble;
    if (parts->count == 0)
        return true;
    if (linked->count == 0 && !linked->unresolved) {
        for (size_t i = 0; i < parts->count; i++)
            if (!inventory_add(arena, inventory, &parts->items[i]))
                return false;
        return true;
    }

    /* Which parts went into which link is written only at start-up, so each link gets them all. */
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

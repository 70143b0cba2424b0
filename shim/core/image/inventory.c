#include "image/inventory.h"

#include "base/util.h"
#include "image/bytes.h"
#include "image/elf.h"
#include "image/fatbin.h"

#include <string.h>

enum {
    INVENTORY_LIMIT = 1000000 /* on `weight`; cuFFT, the largest seen, is under a tenth of it */
};

void inventory_note_in(struct arena *arena, struct inventory *inventory, const char *object, const char *error)
{
    if (error && !inventory->error)
        inventory->error = object ? arena_printf(arena, "%s: %s", object, error) : error;
}

static void inventory_note(struct arena *arena, struct inventory *inventory, const struct parse_error *error)
{
    inventory_note_in(arena, inventory, NULL, parse_error_keep(arena, error));
}

static bool add_weight(struct arena *arena, struct inventory *inventory, const struct module *module)
{
    inventory->weight += 1 + module->image_count;
    if (inventory->weight > INVENTORY_LIMIT && !inventory->error)
        inventory->error = arena_printf(arena, "more fatbins and images than the limit of %d", INVENTORY_LIMIT);
    return inventory->weight <= INVENTORY_LIMIT;
}

void inventory_add(struct arena *arena, struct inventory *inventory, const struct inventory_item *item)
{
    if (add_weight(arena, inventory, &item->module))
        ARENA_APPEND(arena, inventory->items, inventory->count, *item);
}

uint64_t inventory_read_fatbin(struct arena *arena, struct window *window, uint64_t offset, uint64_t end,
                               struct inventory *inventory, struct parse_error *error)
{
    struct inventory_item item = {.module.format = MODULE_FATBIN, .offset = offset};
    struct fatbin fatbin;
    unsigned toolkit = 0;
    /* An image's first bytes follow its entry header, so they are usually in the window already. */
    if (fatbin_open(&fatbin, window, offset, end, error))
        while (fatbin_next(&fatbin, arena, &item.module, error))
            if (!toolkit)
                toolkit = fatbin_peek_toolkit(window, &item.module.images[item.module.image_count - 1]);
    module_set_toolkit(&item.module, toolkit);
    if (error->kind == PARSE_OK)
        inventory_add(arena, inventory, &item);
    else if (item.module.image_count)
        add_weight(arena, inventory, &item.module);
    return fatbin.next;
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

void inventory_read_fatbins(struct arena *arena, const struct source *source, uint64_t offset, uint64_t end,
                            struct inventory *inventory)
{
    struct parse_error error = {0};
    struct window window = {.source = source};
    while (error.kind == PARSE_OK && inventory->weight <= INVENTORY_LIMIT &&
           (offset = skip_zeros(&window, offset, end)) < end)
        offset = inventory_read_fatbin(arena, &window, offset, end, inventory, &error);
    inventory_note(arena, inventory, &error);
}

/* A file of debugging information has the sections' headers but not their bytes, so such a section counts as absent. */
static const Elf64_Shdr *read_section(struct arena *arena, const struct sections *sections, const char *name,
                                      struct inventory *inventory)
{
    struct parse_error error = {0};
    const Elf64_Shdr *section = section_named(sections, name);
    if (!section || section->sh_type == SHT_NOBITS)
        return NULL;
    if (section_is_whole(sections, section, &error))
        inventory_read_fatbins(arena, sections->source, section->sh_offset, section->sh_offset + section->sh_size,
                               inventory);
    inventory_note(arena, inventory, &error);
    return section;
}

/* Separately compiled (-rdc) code keeps its parts in the file, beside the module that was linked from them. */

/* The section of wrappers has a record that begins like this for each device-linked fatbin. */
#define SECTION_OF_WRAPPERS ".nvFatBinSegment"
#define WRAPPER_OF_LINKED "\xb1\x43\x62\x46\x02\x00\x00\x00"

enum {
    WRAPPER_SIZE = 24,
    WRAPPER_FATBIN_ADDRESS = 8, /* the offset of the fatbin's address in the wrapper */
    LINKS_LIMIT = 1024,         /* a library has one, or one for each static library that went into it */
};

/* The file offsets of the fatbins that wrappers mark as device-linked. Starts as {0}. */
struct linked {
    uint64_t offsets[LINKS_LIMIT];
    size_t count;
    bool unresolved; /* a further linked fatbin exists, but its address is set by a relocation */
};

static void read_wrappers(const struct sections *sections, const Elf64_Shdr *modules, struct linked *linked)
{
    const Elf64_Shdr *section = section_named(sections, SECTION_OF_WRAPPERS);
    struct source wrappers =
        source_slice(sections->source, section ? section->sh_offset : 0, section ? section->sh_size : 0);
    struct window window = {.source = &wrappers};
    const unsigned char *wrapper;
    for (uint64_t at = 0; (wrapper = window_at(&window, at, WRAPPER_SIZE)); at += sizeof(uint64_t)) {
        if (memcmp(wrapper, WRAPPER_OF_LINKED, sizeof WRAPPER_OF_LINKED - 1) != 0)
            continue;
        uint64_t address = le64(wrapper + WRAPPER_FATBIN_ADDRESS);
        if (address == 0 || address - modules->sh_addr >= modules->sh_size || linked->count == LINKS_LIMIT)
            linked->unresolved = true;
        else
            linked->offsets[linked->count++] = modules->sh_offset + (address - modules->sh_addr);
    }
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
static void join_parts(struct arena *arena, const struct linked *linked, const struct inventory *parts,
                       struct inventory *inventory)
{
    if (linked->count == 0 && !linked->unresolved) {
        for (size_t i = 0; i < parts->count; i++)
            inventory_add(arena, inventory, &parts->items[i]);
        return;
    }

    /* Each linked module gets all the parts, because the list of its own parts is written only when the program
     * starts. */
    struct module *modules = arena_alloc(arena, parts->count, sizeof *modules);
    for (size_t i = 0; modules && i < parts->count; i++)
        modules[i] = parts->items[i].module;
    for (size_t i = 0, links = 0; modules && i < inventory->count && links < LINKS_LIMIT; i++) {
        if (is_linked(linked, &inventory->items[i], parts)) {
            inventory->items[i].module.parts = modules;
            inventory->items[i].module.part_count = parts->count;
            links++;
        }
    }
}

struct inventory inventory_read(struct arena *arena, const struct source *source)
{
    struct inventory inventory = {0}, parts = {0};
    struct parse_error error = {0};
    struct sections sections;
    if (sections_open(&sections, source, &error)) {
        const Elf64_Shdr *modules = read_section(arena, &sections, SECTION_OF_MODULES, &inventory);
        read_section(arena, &sections, SECTION_OF_PARTS, &parts);
        inventory_note_in(arena, &inventory, NULL, parts.error);
        struct linked linked = {0};
        if (parts.count && modules)
            read_wrappers(&sections, modules, &linked);
        if (parts.count)
            join_parts(arena, &linked, &parts, &inventory);
    }
    inventory_note(arena, &inventory, &error);
    sections_close(&sections);
    return inventory;
}

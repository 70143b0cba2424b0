#include "kimgshim/check/scan/bare_images.h"

#include "base/util.h"

void bare_images_drop_patches(struct inventory *bare)
{
    enum {
        FEWEST_PATCHES = 8 /* such a file has some for each generation of GPUs; the fewest seen is 23 */
    };
    size_t patches = 0;
    for (size_t i = 0; i < bare->count; i++)
        patches += bare->items[i].has_kernels == PRESENCE_NO || bare->items[i].module.images[0].relocatable;
    bool is_tool = patches >= FEWEST_PATCHES && patches > bare->count - patches;
    size_t kept = 0;
    for (size_t i = 0; i < bare->count && !is_tool; i++)
        if (bare->items[i].has_kernels == PRESENCE_YES)
            bare->items[kept++] = bare->items[i];
    bare->count = kept;
}

/* The first image that was seen to define a kernel. */
struct first_holder {
    size_t item;
    UT_hash_handle hh;
};

/* `leaders` leads from each image towards the first of its group. */
struct groups {
    struct arena scratch;
    struct first_holder *by_name;
    size_t *leaders;
};

static size_t leader_of(const struct groups *groups, size_t item)
{
    size_t *leaders = groups->leaders;
    while (leaders[item] != item)
        item = leaders[item] = leaders[leaders[item]];
    return item;
}

/* Joins the image's group to that of any earlier image with this kernel. Returns whether there was none. */
static bool note_kernel(struct groups *groups, size_t item, const char *name)
{
    struct first_holder *holder;
    HASH_FIND_STR(groups->by_name, name, holder);
    if (holder) {
        size_t a = leader_of(groups, item), b = leader_of(groups, holder->item);
        groups->leaders[a] = groups->leaders[b] = a < b ? a : b;
        return false;
    }
    holder = arena_alloc(&groups->scratch, 1, sizeof *holder);
    holder->item = item;
    HASH_ADD_KEYPTR(hh, groups->by_name, name, strlen(name), holder);
    return true;
}

/* Also leaves each image with only those kernels that no earlier image has. */
static void find_groups(struct groups *groups, struct inventory_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct strings *kernels = &items[i].kernels;
        size_t kept = 0;
        groups->leaders[i] = i;
        for (size_t k = 0; k < kernels->count; k++)
            if (note_kernel(groups, i, kernels->items[k]))
                kernels->items[kept++] = kernels->items[k];
        kernels->count = kept;
    }
}

/* A program chooses among its images much as the driver does among those of a fatbin. */
static void add_to_group(struct arena *arena, const struct inventory_item *item, struct inventory_item *group)
{
    struct module *module = &group->module;
    bool only_cubins = module->format == MODULE_CUBIN && item->module.format == MODULE_CUBIN;
    module->format = module->image_count == 0 || only_cubins ? item->module.format : MODULE_FATBIN;
    module_add_image(arena, module, item->module.images);
    for (size_t k = 0; k < item->kernels.count; k++)
        strings_add(arena, &group->kernels, item->kernels.items[k]);
}

struct inventory bare_images_group(struct arena *arena, const struct inventory *bare)
{
    struct groups groups = {0};
    struct inventory modules = {.error = bare->error};
    groups.leaders = arena_alloc(&groups.scratch, bare->count, sizeof *groups.leaders);
    size_t *module_of = arena_alloc(&groups.scratch, bare->count, sizeof *module_of);
    find_groups(&groups, bare->items, bare->count);
    for (size_t i = 0; i < bare->count; i++) {
        size_t leader = leader_of(&groups, i);
        if (leader == i) {
            struct inventory_item empty = {
                .offset = bare->items[i].offset, .object = bare->items[i].object, .has_kernels = PRESENCE_YES};
            module_of[i] = modules.count;
            inventory_add(arena, &modules, &empty);
        }
        if (module_of[leader] < modules.count)
            add_to_group(arena, &bare->items[i], &modules.items[module_of[leader]]);
    }
    HASH_CLEAR(hh, groups.by_name);
    arena_free(&groups.scratch);
    return modules;
}

#include "kimgshim/check/scan/bare_images.h"

#include "base/util.h"
#include "verdict/library.h"

/* A framework with kernels for many generations is not searched. Its data is large, and the PTX there is often input
 * for a compiler of its own, as in XLA. */
bool data_is_worth_searching(struct arena *arena, const struct source *source, struct inventory *standard)
{
    return generations_in_widest(arena, source, standard) < MANY_GENERATIONS && !standard->error;
}

static bool is_bare(const struct inventory_item *item)
{
    return item->module.format != MODULE_FATBIN;
}

/* The driver, profilers and debuggers patch other programs' code, so most of their cubins are patches: relocatable, or
 * without a kernel. The few kernels that they also hold are for their own use. */
static bool belongs_to_tool(const struct inventory *embedded)
{
    enum {
        FEWEST_PATCHES = 8 /* such a file has some for each generation of GPUs; the fewest seen is 23 */
    };
    size_t patches = 0, others = 0;
    for (size_t i = 0; i < embedded->count; i++) {
        const struct inventory_item *item = &embedded->items[i];
        if (is_bare(item) && (item->has_kernels == PRESENCE_NO || item->module.images[0].relocatable))
            patches++;
        else
            others += is_bare(item);
    }
    return patches >= FEWEST_PATCHES && patches > others;
}

/* The first image that was seen to define a kernel. */
struct first_holder {
    size_t item;
    UT_hash_handle hh;
};

/* Images that share a kernel are alternatives. `leaders` leads from each image towards the first of its group. */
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
    if (holder) {
        holder->item = item;
        HASH_ADD_KEYPTR(hh, groups->by_name, name, strlen(name), holder);
        groups->scratch.exhausted |= !HASH_ADDED(holder);
    }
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
    struct image *images = arena_grow(arena, module->images, module->image_count, sizeof *images);
    if (!images)
        return;
    bool only_cubins = module->format == MODULE_CUBIN && item->module.format == MODULE_CUBIN;
    module->format = module->image_count == 0 || only_cubins ? item->module.format : MODULE_FATBIN;
    images[module->image_count++] = item->module.images[0];
    module->images = images;
    for (size_t k = 0; k < item->kernels.count; k++)
        strings_add(arena, &group->kernels, item->kernels.items[k]);
}

/* Replaces the images by one module for each group of alternatives. */
static void make_modules(struct arena *arena, struct inventory *bare)
{
    struct groups groups = {0};
    struct inventory modules = {.error = bare->error};
    groups.leaders = arena_alloc(&groups.scratch, bare->count, sizeof *groups.leaders);
    size_t *module_of = arena_alloc(&groups.scratch, bare->count, sizeof *module_of);
    if (!groups.scratch.exhausted)
        find_groups(&groups, bare->items, bare->count);
    for (size_t i = 0; i < bare->count && !groups.scratch.exhausted; i++) {
        size_t leader = leader_of(&groups, i);
        if (leader == i) {
            struct inventory_item empty = {
                .offset = bare->items[i].offset, .opened = true, .has_kernels = PRESENCE_YES};
            module_of[i] = modules.count;
            inventory_add(arena, &modules, &empty);
        }
        if (module_of[leader] < modules.count)
            add_to_group(arena, &bare->items[i], &modules.items[module_of[leader]]);
    }
    arena->exhausted |= groups.scratch.exhausted;
    HASH_CLEAR(hh, groups.by_name);
    arena_free(&groups.scratch);
    *bare = modules;
}

void bare_images_arrange(struct arena *arena, const struct source *source, struct inventory *embedded)
{
    struct inventory bare = {.error = embedded->error};
    bool tool = belongs_to_tool(embedded), fatbins_have_kernels = false;
    size_t fatbin_count = 0;
    for (size_t i = 0; i < embedded->count; i++) {
        const struct inventory_item *item = &embedded->items[i];
        if (!is_bare(item))
            embedded->items[fatbin_count++] = *item;
        else if (!tool && item->has_kernels == PRESENCE_YES)
            inventory_add(arena, &bare, item);
    }
    embedded->count = fatbin_count;
    embedded->merged = true;
    if (bare.count == 0 || !inventory_find_kernels(arena, source, embedded, &fatbins_have_kernels))
        return;
    if (!fatbins_have_kernels) {
        make_modules(arena, &bare);
        *embedded = bare;
        return;
    }
    /* Naming the kernels of every fatbin would take too long: cuFFT has a hundred thousand. */
    for (size_t i = 0; i < bare.count; i++)
        embedded->items[embedded->count++] = bare.items[i];
}

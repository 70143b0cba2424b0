#include "image/summary.h"

#include "base/util.h"
#include "image/sample.h"

#include <inttypes.h>

enum {
    MERGED_IMAGE_LIMIT = 256 /* real libraries have a few dozen distinct images */
};

static const char *find_huge_image(struct arena *arena, const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        for (size_t k = 0; k < module->image_count; k++) {
            const struct image *image = &module->images[k];
            char name[IMAGE_NAME_SIZE];
            if (image->payload_size > IMAGE_SIZE_LIMIT)
                return arena_printf(
                    arena, "%s image at 0x%" PRIx64 " claims %" PRIu64 " bytes unpacked, over the limit of 1 GiB",
                    image_name(image, name), image->offset, image->payload_size);
        }
    }
    return NULL;
}

/* Finds a group, or a distinct part, by its signature. */
struct numbered_signature {
    uint64_t signature;
    size_t number;
    UT_hash_handle hh;
};

/* Returns the signature's number. A new one gets the next. */
static size_t number_of(struct arena *scratch, struct numbered_signature **table, uint64_t signature)
{
    struct numbered_signature *found;
    size_t next = HASH_COUNT(*table);
    HASH_FIND(hh, *table, &signature, sizeof signature, found);
    if (found)
        return found->number;
    if ((found = arena_copy(scratch, &(struct numbered_signature){signature, next, {0}}, 1, sizeof *found))) {
        HASH_ADD(hh, *table, signature, sizeof signature, found);
        scratch->exhausted |= !HASH_ADDED(found);
    }
    return next;
}

/* Copies a module with one of each kind of its parts. The parts get the linked module's toolkit. */
static struct module copy_module(struct arena *arena, struct arena *scratch, struct module module)
{
    struct numbered_signature *seen = NULL;
    struct module *parts = arena_alloc(scratch, module.part_count, sizeof *parts), copy = {0};
    size_t count = 0;
    for (size_t i = 0; parts && i < module.part_count; i++)
        if (number_of(scratch, &seen, module_signature(&module.parts[i])) == count)
            parts[count++] = module.parts[i];
    HASH_CLEAR(hh, seen);
    module.parts = parts;
    module.part_count = count;
    module_copy(arena, &module, &copy);
    const struct image *linked = module_fullest_image(&copy);
    for (size_t i = 0; linked && linked->toolkit && i < copy.part_count; i++)
        module_set_toolkit(&copy.parts[i], linked->toolkit);
    return copy;
}

static void make_groups(struct arena *arena, struct arena *scratch, const struct inventory *inventory,
                        struct summary *summary)
{
    struct numbered_signature *table = NULL;
    for (size_t i = 0; i < inventory->count && !scratch->exhausted; i++) {
        struct inventory_item *item = &inventory->items[i];
        bool has_kernels = item->has_kernels != PRESENCE_NO && module_generations(&item->module);
        item->group = number_of(scratch, &table, module_signature(&item->module) << 1 | has_kernels);
        if (item->group >= summary->count &&
            !ARENA_APPEND(arena, summary->groups, summary->count,
                          (struct module_group){copy_module(arena, scratch, item->module),
                                                arena_strdup(arena, item->object), .has_kernels = has_kernels}))
            break;
        summary->groups[item->group].count++;
        const struct image *fullest = module_fullest_image(&item->module);
        summary->groups[item->group].bytes += 1 + (fullest ? fullest->payload_size : 0);
    }
    HASH_CLEAR(hh, table);
}

struct summary summary_make(struct arena *arena, const struct source *source, struct inventory *inventory)
{
    struct arena scratch = {0};
    struct summary summary = {0};
    if (!inventory->error)
        inventory->error = find_huge_image(arena, inventory);
    inventory_sample(arena, source, inventory);
    make_groups(arena, &scratch, inventory, &summary);
    summary.error = arena_strdup(arena, inventory->error);
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return summary;
}

struct summary summary_read(struct arena *arena, const struct source *source)
{
    struct arena scratch = {0};
    struct inventory inventory = inventory_read(&scratch, source);
    struct summary summary = summary_make(arena, source, &inventory);
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return summary;
}

bool summary_has_kernels(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++)
        if (summary->groups[i].has_kernels)
            return true;
    return false;
}

static bool comes_before(const struct image *a, const struct image *b)
{
    for (size_t i = 0; a->kind != b->kind && i < COUNT_OF(image_kind_order); i++)
        if (image_kind_order[i] == a->kind || image_kind_order[i] == b->kind)
            return image_kind_order[i] == a->kind;
    return a->sm != b->sm ? a->sm < b->sm : a->suffix < b->suffix;
}

static void merge_images(struct arena *arena, const struct module *module, struct module *merged)
{
    for (size_t i = 0; i < module->image_count && merged->image_count < MERGED_IMAGE_LIMIT; i++) {
        const struct image *image = &module->images[i];
        size_t at = 0;
        while (at < merged->image_count && image_signature(image) != image_signature(&merged->images[at]) &&
               !comes_before(image, &merged->images[at]))
            at++;
        bool known = at < merged->image_count && image_signature(image) == image_signature(&merged->images[at]);
        if (known || !module_add_image(arena, merged, image))
            continue;
        memmove(&merged->images[at + 1], &merged->images[at], (merged->image_count - 1 - at) * sizeof *image);
        merged->images[at] = *image;
    }
}

struct module summary_images(struct arena *arena, const struct summary *summary, bool only_with_kernels)
{
    bool lone = summary->count == 1 && summary->groups[0].count == 1;
    struct module merged = {.format = lone ? summary->groups[0].module.format : MODULE_FATBIN};
    for (size_t i = 0; i < summary->count; i++) {
        const struct module *module = &summary->groups[i].module;
        if (only_with_kernels && !summary->groups[i].has_kernels)
            continue;
        merge_images(arena, module, &merged);
        for (size_t part = 0; part < module->part_count; part++)
            merge_images(arena, &module->parts[part], &merged);
    }
    return merged;
}

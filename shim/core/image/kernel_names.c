#include "image/kernel_names.h"

static bool is_wanted(const struct summary *summary, const bool *wanted, size_t group)
{
    return wanted ? wanted[group] : summary->groups[group].has_kernels;
}

static void keep_names(struct arena *arena, const struct strings *names, size_t keep, struct strings *kept)
{
    for (size_t i = 0; i < names->count && kept->count < keep; i++)
        strings_add(arena, kept, names->items[i]);
}

/* False if the module's kernels cannot be read. */
static bool name_module(struct arena *arena, const struct source *source, const struct inventory_item *item,
                        size_t keep, struct module_group *group)
{
    struct arena scratch = {0};
    struct strings names = item->kernels;
    struct source member = source_slice(source, item->base, SOURCE_SIZE_UNKNOWN);
    bool read = names.count || module_kernels(&scratch, &member, &item->module, &names);
    group->kernel_count += names.count;
    keep_names(arena, &names, keep, &group->kernels);
    arena_free(&scratch);
    return read;
}

void summary_name_kernels(struct arena *arena, const struct source *source, const struct inventory *inventory,
                          const struct summary *summary, const bool *wanted, size_t keep, uint64_t *budget)
{
    uint64_t left = *budget;
    for (const struct inventory_item *item = inventory->items; item && item < inventory->items + inventory->count;
         item++) {
        const struct image *image = module_fullest_image(&item->module);
        if (image && is_wanted(summary, wanted, item->group) && !summary->groups[item->group].attempted &&
            __builtin_sub_overflow(left, image_unpacked_size(image), &left))
            return;
    }
    *budget = left;
    for (const struct inventory_item *item = inventory->items; item && item < inventory->items + inventory->count;
         item++) {
        struct module_group *group = &summary->groups[item->group];
        if (is_wanted(summary, wanted, item->group) && !group->attempted)
            group->modules_named += name_module(arena, source, item, keep, group);
    }
    for (size_t i = 0; i < summary->count; i++)
        summary->groups[i].attempted |= is_wanted(summary, wanted, i);
}

struct named_kernels summary_kernels(struct arena *arena, const struct summary *summary, const bool *wanted,
                                     size_t keep)
{
    struct named_kernels kernels = {.complete = true};
    for (size_t i = 0; i < summary->count; i++) {
        const struct module_group *group = &summary->groups[i];
        if (!is_wanted(summary, wanted, i))
            continue;
        if (group->modules_named < group->count)
            return (struct named_kernels){0};
        kernels.count += group->kernel_count;
        keep_names(arena, &group->kernels, keep, &kernels.names);
    }
    return kernels;
}

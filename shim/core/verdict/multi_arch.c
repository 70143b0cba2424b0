#include "verdict/multi_arch.h"

#include "catalog/exceptions.h"

/* One bit for each major architecture that the module has machine code for; if it has none, any loadable image. */
static uint64_t module_generations(const struct module *module)
{
    uint64_t machine_code = 0, other = 0;
    for (const struct image *image = module->images; image && image < module->images + module->image_count; image++)
        if (image->kind != IMAGE_LTO)
            *(image->kind == IMAGE_CUBIN ? &machine_code : &other) |= UINT64_C(1) << (image->sm / 10 % 64);
    return machine_code ? machine_code : other;
}

bool module_is_specific(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (!module->images[i].suffix)
            return false;
    return true;
}

uint64_t module_weight(const struct module *module)
{
    const struct image *image = module_fullest_image(module);
    return 1 + (image && image->payload_size <= IMAGE_SIZE_LIMIT ? image->payload_size : 0);
}

bool item_is_known_to_hold_kernels(const struct inventory_item *item)
{
    return item->has_kernels == PRESENCE_YES || inventory_cost(item) > LARGEST_WITHOUT_KERNELS;
}

bool item_may_hold_kernels(struct arena *arena, const struct source *source, struct inventory *inventory,
                           struct inventory_item *item)
{
    if (source && !arena->exhausted && !item_is_known_to_hold_kernels(item))
        arena->exhausted |= !inventory_open(arena, source, inventory, item);
    return item->has_kernels != PRESENCE_NO;
}

static unsigned count_of(uint64_t generations)
{
    return (unsigned)__builtin_popcountll(generations);
}

unsigned generations_in(const struct module *module)
{
    return count_of(module_generations(module));
}

static uint64_t widest_generations(struct arena *arena, const struct source *source, struct inventory *inventory)
{
    uint64_t widest = 0;
    /* The first pass reads nothing, and usually leaves nothing for the second to read. */
    for (int pass = 0; pass < 2; pass++) {
        for (struct inventory_item *item = inventory->items; item && item < inventory->items + inventory->count;
             item++) {
            uint64_t generations = module_generations(&item->module);
            if (count_of(generations) > count_of(widest) &&
                (pass ? item_may_hold_kernels(arena, source, inventory, item) : item_is_known_to_hold_kernels(item)))
                widest = generations;
        }
    }
    return widest;
}

unsigned generations_in_widest(struct arena *arena, const struct source *source, struct inventory *inventory)
{
    return count_of(widest_generations(arena, source, inventory));
}

static uint64_t oldest_of(uint64_t generations)
{
    return generations & -generations;
}

static uint64_t newest_of(uint64_t generations)
{
    return generations ? UINT64_C(1) << (63 - __builtin_clzll(generations)) : 0;
}

/* What a library's modules with kernels show, by how their generations relate to those of the widest module. */
struct module_survey {
    uint64_t single;      /* the generations that have a module of their own */
    size_t plain_singles; /* such modules that are not only for `a` or `f` targets */
    uint64_t widest_bytes;
    uint64_t later_bytes; /* of plain modules for all generations from a later one on */
    bool other_gap;       /* a plain module lacks other generations */
    bool outside;         /* a plain module is wholly older or newer, as if from another build */
};

static void survey_narrow_module(struct module_survey *survey, const struct module *module, uint64_t widest)
{
    uint64_t generations = module_generations(module);
    bool plain = !module_is_specific(module);
    if (newest_of(generations) < oldest_of(widest) || oldest_of(generations) > newest_of(widest)) {
        survey->outside |= plain;
    } else if (count_of(generations) == 1) {
        survey->single |= generations;
        survey->plain_singles += plain;
    } else if (plain && oldest_of(generations) > oldest_of(widest) && newest_of(generations) == newest_of(widest)) {
        survey->later_bytes += module_weight(module);
    } else {
        survey->other_gap |= plain;
    }
}

static struct module_survey survey_modules(struct arena *arena, const struct source *source,
                                           struct inventory *inventory)
{
    struct module_survey survey = {0};
    uint64_t widest = widest_generations(arena, source, inventory);
    for (struct inventory_item *item = inventory->items; item && item < inventory->items + inventory->count; item++) {
        uint64_t generations = module_generations(&item->module);
        /* Once the answer can no longer become yes, or is yes but for a module outside, little more is read. */
        bool settled = survey.plain_singles > 1 && count_of(survey.single) > 1 && generations & widest;
        if (generations == widest)
            survey.widest_bytes += module_weight(&item->module);
        else if (generations && !settled && !survey.outside && item_may_hold_kernels(arena, source, inventory, item))
            survey_narrow_module(&survey, &item->module, widest);
    }
    return survey;
}

bool library_is_multi_arch(struct arena *arena, const struct source *source, struct inventory *inventory,
                           const char *path)
{
    unsigned exceptions = library_exceptions(path);
    if (exceptions & LIBRARY_ALWAYS_PICKS)
        return true;
    struct module_survey survey = survey_modules(arena, source, inventory);
    if (survey.outside)
        return false;
    if (survey.plain_singles > 1)
        return count_of(survey.single) > 1;
    /* A stale object is a narrower module too, and many libraries have kernels for `a` or `f` targets. So those kernels
     * explain only the modules that start at a later generation, and only if the widest ones are the main code. */
    if (survey.plain_singles || survey.other_gap)
        return false;
    if (exceptions & LIBRARY_PICKS_SPECIFIC && !survey.later_bytes)
        return true;
    return count_of(survey.single) > 1 && survey.later_bytes <= MAIN_MISSING_RATIO * survey.widest_bytes;
}

bool name_suggests_multi_arch(const char *path)
{
    return library_exceptions(path) & (LIBRARY_ALWAYS_PICKS | LIBRARY_PICKS_SPECIFIC);
}

#include "output/passed_over.h"

static bool is_listed(const struct passed_over *list, size_t count, const struct image *image)
{
    for (size_t i = 0; i < count; i++) {
        const struct image *other = &list[i].image;
        if (other->kind == image->kind && other->sm == image->sm && other->suffix == image->suffix)
            return true;
    }
    return false;
}

struct passed_over *images_passed_over(struct arena *arena, const struct finding *finding, size_t *count)
{
    const struct module *module = &finding->module;
    struct verdict verdict = judge_module(module, &finding->target);
    struct passed_over *list = NULL;
    *count = 0;
    for (size_t part = 0; part <= module->part_count; part++) {
        const struct module *holder = part ? &module->parts[part - 1] : module;
        for (size_t i = 0; i < holder->image_count; i++) {
            const struct image *image = &holder->images[i];
            if (part && image != verdict.image && is_listed(list, *count, image))
                continue;
            struct passed_over *longer = arena_grow(arena, list, *count, sizeof *list);
            if (!longer)
                return list;
            list = longer;
            list[(*count)++] = (struct passed_over){*image, image_fate(image, &finding->target, &verdict)};
        }
    }
    return list;
}

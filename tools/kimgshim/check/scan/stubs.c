#include "kimgshim/check/scan/stubs.h"

#include "verdict/stub.h"

static bool take_from_budget(struct naming *naming, uint64_t size, struct listed_stubs *list)
{
    list->incomplete |= size > naming->budget;
    naming->budget -= list->incomplete ? 0 : size;
    return !list->incomplete;
}

static uint64_t size_of_others(const struct module *module, size_t chosen)
{
    uint64_t size = 0;
    for (size_t i = 0; i < module->image_count; i++)
        if (i != chosen && image_unpacked_size(&module->images[i]) <= IMAGE_SIZE_LIMIT)
            size += image_unpacked_size(&module->images[i]);
    return size;
}

static void add_if_real_elsewhere(struct arena *arena, const struct stub *stub, size_t chosen,
                                  struct listed_stubs *list)
{
    const struct image *images = stub->module.images;
    struct listed_stub listed = {.body = images[chosen].body};
    char name[IMAGE_NAME_SIZE];
    for (size_t i = 0; i < stub->module.image_count; i++)
        if (image_has_more(&images[i], &images[chosen]))
            strings_add(arena, &listed.real_in, image_name(&images[i], name));
    if (!listed.real_in.count)
        return;
    listed.kernel = arena_strdup(arena, stub->kernel);
    listed.image = arena_strdup(arena, image_name(&images[chosen], name));
    ARENA_APPEND(arena, list->items, list->count, listed);
}

static void add_stubs_of(struct arena *arena, const struct source *source, const struct module *module,
                         const struct target *target, struct naming *naming, struct listed_stubs *list)
{
    size_t chosen;
    if (module->image_count < 2 || !chosen_image(module, target, &chosen) ||
        !take_from_budget(naming, image_unpacked_size(&module->images[chosen]), list))
        return;
    struct arena scratch = {0};
    struct stubs stubs = stubs_find(&scratch, source, module, chosen, NULL);
    if (stubs.count && take_from_budget(naming, size_of_others(module, chosen), list))
        stubs_compare(source, &stubs, chosen);
    for (size_t i = 0; i < stubs.count; i++)
        add_if_real_elsewhere(arena, &stubs.items[i], chosen, list);
    arena_free(&scratch);
}

struct listed_stubs *list_stubs(struct arena *arena, const struct source *source, const struct inventory *inventory,
                                const struct summary *summary, struct naming *naming)
{
    if (naming->effort != NAME_ALL)
        return NULL;
    struct arena scratch = {0};
    struct module images = summary_images(&scratch, summary, false);
    size_t gpus = naming->hardware->machine.device_count;
    struct listed_stubs *lists = arena_alloc(arena, gpus, sizeof *lists);
    for (size_t gpu = 0; gpu < gpus; gpu++) {
        struct target target = target_for(naming->hardware, gpu, &images);
        for (size_t i = 0; i < inventory->count; i++) {
            struct source member = source_slice(source, inventory->items[i].base, SOURCE_SIZE_UNKNOWN);
            add_stubs_of(arena, &member, &inventory->items[i].module, &target, naming, &lists[gpu]);
        }
    }
    arena_free(&scratch);
    return lists;
}

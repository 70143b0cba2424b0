#include "image/stubs.h"

#include "base/demangle.h"
#include "base/util.h"

struct stub_search {
    struct arena *arena;
    const struct module *module;
    size_t image;
    const char *wanted;
    struct stubs stubs;
    uint64_t bytes; /* of the stubs so far */
};

static int compare_stubs(const void *a, const void *b)
{
    return strcmp(((const struct stub *)a)->kernel, ((const struct stub *)b)->kernel);
}

struct stub *stubs_add_copy(struct arena *arena, struct stubs *stubs, const struct stub *stub)
{
    struct stub copy = {.kernel = arena_strdup(arena, stub->kernel)};
    bool added = copy.kernel && module_copy(arena, &stub->module, &copy.module) &&
                 ARENA_APPEND(arena, stubs->items, stubs->count, copy);
    return added ? &stubs->items[stubs->count - 1] : NULL;
}

static bool add_stub(struct stub_search *search, const char *kernel, enum body body, struct parse_error *error)
{
    /* The total is limited, because many symbols can share one long name. */
    search->bytes += strlen(kernel) + search->module->image_count * sizeof(struct image);
    if (search->bytes > KERNEL_NAMES_LIMIT)
        return false;
    struct stub *stub = stubs_add_copy(search->arena, &search->stubs, &(struct stub){kernel, *search->module});
    if (stub)
        stub->module.images[search->image].body = body;
    return stub || parse_error_no_memory(error);
}

static bool note_if_stub(void *context, const struct definition *definition, struct parse_error *error)
{
    struct stub_search *search = context;
    if (definition->kind != DEFINES_KERNEL || (search->wanted && strcmp(definition->name, search->wanted) != 0))
        return true;
    search->stubs.saw_kernel = true;
    enum body body = definition->body.read(definition->body.context, false);
    bool is_stub = body_is_stub(body) && !name_is_probe(definition->name);
    return (!is_stub || add_stub(search, definition->name, body, error)) && !search->wanted;
}

struct stubs stubs_find(struct arena *arena, const struct source *source, const struct module *module, size_t chosen,
                        const char *kernel)
{
    struct stub_search search = {.arena = arena, .module = module, .image = chosen, .wanted = kernel};
    struct parse_error error = {0};
    struct image described = {0};
    if (!image_read(source, &module->images[chosen], &described, &(struct definition_visitor){note_if_stub, &search},
                    &error))
        return (struct stubs){0};
    for (size_t i = 0; i < search.stubs.count; i++)
        module_set_toolkit(&search.stubs.items[i].module, described.toolkit);
    if (search.stubs.count)
        qsort(search.stubs.items, search.stubs.count, sizeof(struct stub), compare_stubs);
    return search.stubs;
}

static bool note_body(void *context, const struct definition *definition, struct parse_error *error)
{
    (void)error;
    const struct stub_search *search = context;
    const struct stub *stub = bsearch(&(struct stub){.kernel = definition->name}, search->stubs.items,
                                      search->stubs.count, sizeof *stub, compare_stubs);
    if (!stub || definition->kind != DEFINES_KERNEL || stub->module.images[search->image].body)
        return true;
    stub->module.images[search->image].body = definition->body.read(definition->body.context, true);
    return search->stubs.count > 1;
}

void stubs_compare(const struct source *source, const struct stubs *stubs, size_t chosen)
{
    for (size_t i = 0; stubs->count && i < stubs->items->module.image_count; i++) {
        struct stub_search search = {.image = i, .stubs = *stubs};
        struct parse_error error = {0};
        struct image described;
        if (i != chosen)
            image_read(source, &stubs->items->module.images[i], &described,
                       &(struct definition_visitor){note_body, &search}, &error);
    }
}

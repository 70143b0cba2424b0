#include "hooks/next.h"

#include "loaded/objects.h"

#include <stdatomic.h>

/* glibc's list of objects, which can be read without calling anything that a sanitizer intercepts. musl has none. */
#pragma weak _r_debug

struct next_search {
    const char *name;
    bool past_shim;
    void *found;
};

static bool look_in(const struct object *object, void *context)
{
    struct next_search *search = context;
    if (search->past_shim)
        search->found = dynamic_symbol(object->dynamic, search->name);
    search->past_shim |= object->dynamic.entries == _DYNAMIC;
    return search->found;
}

void *later_definition(const char *name)
{
    struct next_search search = {name, false, NULL};
    for (const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map; map = map->l_next) {
        struct object object;
        object.dynamic = (struct dynamic){map->l_addr, map->l_ld, NULL};
        if (look_in(&object, &search))
            break;
    }
    if (!search.past_shim)
        objects_visit(look_in, &search);
    return search.found;
}

void *next_definition(_Atomic(void *) *cache, const char *name)
{
    void *found = atomic_load_explicit(cache, memory_order_relaxed);
    if (found)
        return found;
    /* The search ends at libc at the latest, so it never reaches the part of the list that dlopen changes. */
    found = later_definition(name);
    /* If the shim was opened with dlopen, libc is earlier in the lookup order. */
    if (!found)
        found = objects_symbol(name);
    atomic_store_explicit(cache, found, memory_order_relaxed);
    return found;
}

/* dlvsym would need a version that differs between systems, would skip other preloads, and is not in musl. */
#include "hooks/next.h"

#include "base/objects.h"

#include <stdatomic.h>

/* glibc's list of objects, which can be read without calling anything that a sanitizer intercepts. musl has none. */
#pragma weak _r_debug

struct search {
    const char *name;
    bool behind_us;
    void *found;
};

static bool look_in(const struct object *object, void *context)
{
    struct search *search = context;
    if (search->behind_us)
        search->found = dynamic_symbol(object->dynamic, search->name);
    search->behind_us |= object->dynamic.entries == _DYNAMIC;
    return search->found;
}

void *next_definition(_Atomic(void *) *cache, const char *name)
{
    struct search search = {name, false, atomic_load_explicit(cache, memory_order_relaxed)};
    if (search.found)
        return search.found;
    /* This ends at libc at the latest, and so never reaches the part of the list that dlopen changes. */
    for (const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map; map = map->l_next) {
        struct object object;
        object.dynamic = (struct dynamic){map->l_addr, map->l_ld};
        if (look_in(&object, &search))
            break;
    }
    if (!search.found && !search.behind_us)
        objects_visit(look_in, &search);
    /* The shim was opened with dlopen, so libc is ahead of it. */
    if (!search.found)
        search.found = objects_symbol(name);
    atomic_store_explicit(cache, search.found, memory_order_relaxed);
    return search.found;
}

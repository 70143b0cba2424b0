/* RTLD_NEXT is not enough: it misses a runtime opened with RTLD_LOCAL, and gives one result where a process may hold
 * several runtimes. So a definition is chosen by the evidence that the loader would have picked it, strongest first:
 *
 * 1. It was loaded with the program and has no version, so it serves every caller: the driver, or another preload.
 * 2. The loader has bound the caller's other CUDA imports to its library, __cudaRegisterFatBinary among them.
 * 3. It was loaded with the program, and has the version that the caller wants.
 * 4. The caller depends on its library.
 * 5. It has the version that the caller wants; or else any version. Nothing shows that the caller can see it. */
#include "route/resolve.h"

#include "base/util.h"

bool object_is_shim(const struct object *object)
{
    return strcmp(dynamic_soname(object->dynamic).text, "libkimgshim.so") == 0;
}

bool object_is_runtime(const struct object *object)
{
    return dynamic_symbol(object->dynamic, "__cudaRegisterFatBinary");
}

static bool is_this_shim(const struct object *object)
{
    return object_holds(object, (const void *)resolve_for);
}

struct order_search {
    const struct object *wanted;
    bool seen;
};

static bool look_until_shim(const struct object *object, void *context)
{
    struct order_search *search = context;
    if (is_this_shim(object))
        return true;
    search->seen |= object->start == search->wanted->start;
    return search->seen;
}

bool object_precedes_shim(const struct object *object)
{
    struct order_search search = {object, false};
    objects_visit_start_up(look_until_shim, &search);
    return search.seen;
}

/* How well a definition that the caller is not bound to suits it. The highest number wins. */
enum binding_rank {
    RANK_NONE = 0,
    RANK_OTHER_VERSION = 1,
    RANK_SAME_VERSION = 2,
    RANK_NEEDED = 3,
};

struct definition_search {
    const struct object *caller;
    const char *name;
    bool past_shim;
    struct object examined; /* the last library that an import led to */
    void *found;
    bool versioned;
    enum binding_rank rank;
};

static bool versions_agree(const struct object *definer, struct definition_search *search)
{
    struct short_name defined = dynamic_version_of(definer->dynamic, search->name);
    search->versioned = defined.text[0];
    if (!search->versioned)
        return true;
    struct short_name wanted = dynamic_version_wanted(search->caller->dynamic, search->name);
    return !wanted.text[0] || strcmp(wanted.text, defined.text) == 0;
}

static void *definition_in(const struct object *object, const char *name)
{
    void *function = dynamic_symbol(object->dynamic, name);
    return function && !object_is_shim(object) ? function : NULL;
}

/* A definition earlier than ours in the lookup order is skipped. It has already seen the call, and may be the
 * caller. */
static void *later_definition(const struct object *object, struct definition_search *search)
{
    search->past_shim |= is_this_shim(object);
    return search->past_shim ? definition_in(object, search->name) : NULL;
}

static bool take_if_global(const struct object *object, void *context)
{
    struct definition_search *search = context;
    void *function = later_definition(object, search);
    search->found = function && versions_agree(object, search) ? function : NULL;
    return search->found;
}

static bool take_if_bound(const char *import, const void *target, void *context)
{
    struct definition_search *search = context;
    struct object *library = &search->examined;
    if (!looks_like_cuda(import) || object_holds(library, target) || !object_at(target, library))
        return false;
    void *function = definition_in(library, search->name);
    if (function && !object_precedes_shim(library) && versions_agree(library, search))
        search->found = function;
    return search->found;
}

static bool take_if_better(const struct object *object, void *context)
{
    struct definition_search *search = context;
    void *function = later_definition(object, search);
    if (!function)
        return false;
    enum binding_rank rank = !versions_agree(object, search)        ? RANK_OTHER_VERSION
                             : object_needs(search->caller, object) ? RANK_NEEDED
                                                                    : RANK_SAME_VERSION;
    if (rank > search->rank) {
        search->found = function;
        search->rank = rank;
    }
    return rank == RANK_NEEDED;
}

struct resolution resolve_for(const struct object *caller, const char *name)
{
    struct definition_search global = {.caller = caller, .name = name}, bound = global, unbound = global;
    if (objects_visit_start_up(take_if_global, &global) && !global.versioned)
        return (struct resolution){global.found, true};
    dynamic_visit_imports(caller->dynamic, &(struct import_visitor){take_if_bound, &bound, caller->start, caller->end});
    if (bound.found || global.found)
        return (struct resolution){bound.found ? bound.found : global.found, true};
    objects_visit(take_if_better, &unbound);
    return (struct resolution){unbound.found, unbound.rank == RANK_NEEDED};
}

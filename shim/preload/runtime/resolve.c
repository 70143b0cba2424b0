/* RTLD_NEXT is not enough: it misses a runtime opened with RTLD_LOCAL, and gives one result where a process may hold
 * several runtimes. So every definition is ranked by the evidence that the loader would have picked it. */
#include "runtime/resolve.h"

#include "base/util.h"

/* How strong the evidence is that the loader would have bound the caller to a definition. The lowest number wins. */
enum binding_rank {
    RANK_GLOBAL = 0, /* it was loaded with the program, and serves every caller: the driver, or another preload */
    RANK_BOUND = 1,  /* the loader bound the caller's other imports to it, __cudaRegisterFatBinary among them */
    RANK_GLOBAL_VERSIONED = 2,
    RANK_NEEDED = 3,
    RANK_SAME_VERSION = 4, /* from this rank on, nothing shows that the caller can see it */
    RANK_ANY = 5,
};

bool object_is_shim(const struct object *object)
{
    return strcmp(dynamic_soname(object->dynamic), "libkimgshim.so") == 0;
}

bool object_is_runtime(const struct object *object)
{
    return dynamic_symbol(object->dynamic, "__cudaRegisterFatBinary");
}

static bool needs(const struct object *object, const struct object *needed)
{
    return dynamic_needs(object->dynamic, dynamic_soname(needed->dynamic)) ||
           dynamic_needs(object->dynamic, file_name_of(needed->name)) || dynamic_needs(object->dynamic, needed->name);
}

struct need_search {
    const struct object *needed;
    bool found;
};

static bool find_earlier_need(const struct object *object, void *context)
{
    struct need_search *search = context;
    search->found = object->position < search->needed->position && needs(object, search->needed);
    return search->found || object->position >= search->needed->position;
}

struct start_up {
    size_t count;
    bool past_libc;
};

/* Counts the objects loaded at start-up. The loader's list starts with the program, the preloads and their
 * dependencies. The first object after libc that no earlier object needs came from dlopen. */
static bool count_start_up(const struct object *object, void *context)
{
    struct start_up *start_up = context;
    struct need_search search = {object, false};
    if (start_up->past_libc && objects_visit(find_earlier_need, &search) && !search.found)
        return true;
    start_up->past_libc |= dynamic_symbol(object->dynamic, "__libc_start_main") != NULL;
    start_up->count = object->position + 1;
    return false;
}

static bool loaded_with_program(const struct object *object)
{
    static struct start_up start_up;
    if (!start_up.count)
        objects_visit(count_start_up, &start_up);
    return object->position < start_up.count;
}

static enum binding_rank rank_of(const struct object *definer, const struct object *caller, const char *name,
                                 bool several_definers)
{
    bool global = loaded_with_program(definer);
    if (global && (!several_definers || !dynamic_version_of(definer->dynamic, name)))
        return RANK_GLOBAL;
    if (several_definers && !dynamic_versions_agree(caller->dynamic, definer->dynamic, name))
        return RANK_ANY;
    if (!several_definers && needs(caller, definer))
        return RANK_NEEDED; /* this avoids reading all the imports of a huge library */
    if (dynamic_bound_into(caller->dynamic, definer->start, definer->end))
        return global ? RANK_GLOBAL : RANK_BOUND;
    if (global)
        return RANK_GLOBAL_VERSIONED;
    return needs(caller, definer) ? RANK_NEEDED : RANK_SAME_VERSION;
}

struct definition_search {
    const struct object *caller;
    const char *name;
    bool past_shim;
    size_t definers;
    void *best;
    enum binding_rank best_rank;
};

/* A definition earlier than ours in the lookup order is skipped. It has already seen the call, and may be the
 * caller. */
static void *later_definition(const struct object *object, struct definition_search *search)
{
    search->past_shim |= object_holds(object, (const void *)resolve_for);
    void *function = search->past_shim ? dynamic_symbol(object->dynamic, search->name) : NULL;
    return function && !object_is_shim(object) ? function : NULL;
}

static bool count_definer(const struct object *object, void *context)
{
    struct definition_search *search = context;
    search->definers += later_definition(object, search) != NULL;
    return false;
}

static bool rank_definer(const struct object *object, void *context)
{
    struct definition_search *search = context;
    void *function = later_definition(object, search);
    if (!function)
        return false;
    enum binding_rank rank = rank_of(object, search->caller, search->name, search->definers > 1);
    if (!search->best || rank < search->best_rank) {
        search->best = function;
        search->best_rank = rank;
    }
    return rank == RANK_GLOBAL;
}

struct resolution resolve_for(const struct object *caller, const char *name)
{
    struct definition_search search = {.caller = caller, .name = name};
    objects_visit(count_definer, &search);
    search.past_shim = false;
    objects_visit(rank_definer, &search);
    return (struct resolution){search.best, search.best && search.best_rank < RANK_SAME_VERSION};
}

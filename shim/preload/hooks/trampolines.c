#include "hooks/trampolines.h"

#include "route/resolve.h"

#include <stdatomic.h>
#include <string.h>

/* A runtime looks up hundreds of names as it starts, and one letter tells most of them from a hook's. */
static bool begins_hook_name(enum hook hook, const char *name, size_t length)
{
    const char *full = hook_names[hook];
    return length && length < HOOK_NAME_SIZE && full[length - 1] == name[length - 1] &&
           strncmp(full, name, length) == 0;
}

bool hook_find(const char *name, enum hook *hook)
{
    if (!looks_like_cuda(name))
        return false;
    size_t length = strlen(name);
    for (*hook = 0; *hook < HOOKS_LISTED; ++*hook)
        if (begins_hook_name(*hook, name, length) && !hook_names[*hook][length])
            return true;
    return false;
}

static bool note_first_shim(const struct object *object, void *is_other)
{
    bool is_shim = object_is_shim(object);
    *(bool *)is_other = is_shim && !object_holds(object, (const void *)wrap_pointer);
    return is_shim;
}

/* If two copies of the shim are preloaded, only the first wraps pointers, so that one copy sees every call. */
static bool follows_other_shim(void)
{
    bool is_other = false;
    objects_visit_start_up(note_first_shim, &is_other);
    return is_other;
}

static void *existing_trampoline(enum hook hook, const void *real)
{
    for (unsigned slot = 0; slot < TRAMPOLINE_SLOT_COUNT; slot++)
        if (trampoline_targets[hook][slot] == real)
            return trampoline_of(hook, slot);
    return NULL;
}

void *wrap_pointer(enum hook hook, void *real)
{
    struct object object;
    void *existing = existing_trampoline(hook, real);
    if (existing || !object_at(real, &object) || object_is_shim(&object) || follows_other_shim())
        return existing ? existing : real;
    for (unsigned slot = 0; slot < TRAMPOLINE_SLOT_COUNT; slot++) {
        /* A slot is free if it was never used, or if its function has been unloaded. */
        void *target = trampoline_targets[hook][slot];
        bool is_free = !target || !address_is_loaded(target);
        if ((is_free && atomic_compare_exchange_strong(&trampoline_targets[hook][slot], &target, real)) ||
            target == real)
            return trampoline_of(hook, slot);
    }
    return real;
}

bool is_exported_as(const void *function, const char *name)
{
    struct object object;
    return object_at(function, &object) && dynamic_symbol(object.dynamic, name) == function;
}

/* Whether the hook's name is `name` with at most a suffix such as _v2 or _ptsz. */
static bool is_variant(enum hook hook, const char *name, size_t length)
{
    return begins_hook_name(hook, name, length) && (!hook_names[hook][length] || hook_names[hook][length] == '_');
}

void *wrap_recognised_pointer(const char *name, void *real)
{
    size_t length = strlen(name);
    for (enum hook hook = (enum hook)FIRST_DRIVER_HOOK; hook < HOOKS_LISTED; hook++)
        if (is_variant(hook, name, length) &&
            (existing_trampoline(hook, real) || is_exported_as(real, hook_names[hook])))
            return wrap_pointer(hook, real);
    return real;
}

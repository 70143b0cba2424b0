#include "hooks/trampolines.h"

#include "runtime/lock.h"
#include "runtime/resolve.h"

#include <string.h>

bool hook_find(const char *name, enum hook *hook)
{
    const char *start = name[0] == '_' && name[1] == '_' ? name + 2 : name;
    if (start[0] != 'c' || start[1] != 'u')
        return false;
    for (*hook = 0; *hook < HOOKS_LISTED; ++*hook)
        if (strcmp(name, hook_name(*hook)) == 0)
            return true;
    return false;
}

static bool note_first_shim(const struct object *object, void *is_us)
{
    *(bool *)is_us = object_holds(object, (const void *)wrap_pointer);
    return object_is_shim(object);
}

/* If two copies of the shim are loaded, only the first wraps pointers, so that one copy sees every call. */
static bool is_first_shim(void)
{
    bool is_us = false;
    objects_visit(note_first_shim, &is_us);
    return is_us;
}

static void *claim_trampoline(enum hook hook, void *real)
{
    struct object object;
    if (!is_first_shim() || (object_at(real, &object) && object_is_shim(&object)))
        return real;
    for (unsigned slot = 0; slot < TRAMPOLINE_SLOT_COUNT; slot++)
        if (trampoline_targets[hook][slot] == real)
            return trampoline_of(hook, slot);
    for (unsigned slot = 0; slot < TRAMPOLINE_SLOT_COUNT; slot++) {
        /* A slot is free if it was never used, or if its function has been unloaded. */
        if (!object_at(trampoline_targets[hook][slot], &object) && object_at(real, &object)) {
            trampoline_targets[hook][slot] = real;
            return trampoline_of(hook, slot);
        }
    }
    return real;
}

void *wrap_pointer(enum hook hook, void *real)
{
    shim_lock();
    void *wrapper = claim_trampoline(hook, real);
    shim_unlock();
    return wrapper;
}

bool is_exported_as(const void *function, const char *name)
{
    struct object object;
    shim_lock();
    bool exported = object_at(function, &object) && dynamic_symbol(object.dynamic, name) == function;
    shim_unlock();
    return exported;
}

/* Whether `full` is `name` with at most a suffix such as _v2 or _ptsz. */
static bool is_variant(const char *full, const char *name, size_t length)
{
    return strncmp(full, name, length) == 0 && (full[length] == '\0' || full[length] == '_');
}

void *wrap_recognised_pointer(const char *name, void *real)
{
    size_t length = strlen(name);
    for (enum hook hook = (enum hook)FIRST_DRIVER_HOOK; hook < HOOKS_LISTED; hook++)
        if (is_variant(hook_name(hook), name, length) && is_exported_as(real, hook_name(hook)))
            return wrap_pointer(hook, real);
    return real;
}

#include "track/registry.h"

#include "base/util.h"
#include "host/cuda_api.h"
#include "loaded/peek.h"
#include "runtime/lock.h"
#include "track/failure_cache.h"

#include <stdatomic.h>

struct registered_module {
    void **handle;
    const void *home;              /* an address in the object that registered it */
    struct symbol_list symbols[2]; /* by enum symbol_kind */
    UT_hash_handle hh;
};

static struct registered_module *modules, *newest;
static _Atomic size_t kernels_seen;
static atomic_bool lost_some;

static struct registered_module *find_module(void **handle)
{
    struct registered_module *module = newest;
    if (!module || module->handle != handle)
        HASH_FIND_PTR(modules, &handle, module);
    return module;
}

static struct registered_module *add_module(void **handle, const void *home)
{
    struct registered_module *module = calloc(1, sizeof *module);
    if (!module)
        return NULL;
    module->handle = handle;
    module->home = home;
    HASH_ADD_PTR(modules, handle, module);
    if (!HASH_ADDED(module)) {
        free(module);
        return NULL;
    }
    return newest = module;
}

static bool append(struct symbol_list *list, struct registered_symbol symbol)
{
    /* The capacity is not stored. It is the count rounded up to a power of two. */
    if ((list->count & (list->count - 1)) == 0) {
        struct registered_symbol *items = realloc(list->items, (list->count ? list->count * 2 : 1) * sizeof *items);
        if (!items)
            return false;
        list->items = items;
    }
    list->items[list->count++] = symbol;
    return true;
}

void watch_register(void **handle, const void *host, const char *name, enum symbol_kind kind)
{
    if (!name || !shim_lock())
        return;
    struct registered_module *module = find_module(handle);
    if (!module)
        module = add_module(handle, name);
    if (!module || !append(&module->symbols[kind], (struct registered_symbol){host, name}))
        lost_some = true;
    kernels_seen += kind == SYMBOL_KERNEL;
    shim_unlock();
}

void watch_unregister(void **handle)
{
    if (!shim_lock())
        return;
    struct registered_module *module = find_module(handle);
    if (module) {
        HASH_DEL(modules, module);
        free(module->symbols[SYMBOL_KERNEL].items);
        free(module->symbols[SYMBOL_VARIABLE].items);
        free(module);
        newest = NULL;
        failure_cache_drop_symbols();
    }
    shim_unlock();
}

/* Every runtime so far keeps the wrapper's address in the handle's first word, and reads it when it unregisters the
 * module. A library that imitates a runtime may return a small number as the handle. */
static const void *home_in_handle(void **handle)
{
    return (uintptr_t)handle > UINT16_MAX ? *handle : NULL;
}

const void *watch_module_home(void **handle)
{
    const void *home = NULL;
    if (shim_lock()) {
        const struct registered_module *module = find_module(handle);
        home = module ? module->home : NULL;
        shim_unlock();
    }
    return home ? home : home_in_handle(handle);
}

const void *registered_wrapper(void **handle)
{
    const void *wrapper;
    unsigned magic;
    bool read =
        peek(handle, &wrapper, sizeof wrapper) == sizeof wrapper && peek(wrapper, &magic, sizeof magic) == sizeof magic;
    return read && magic == FATBIN_WRAPPER_MAGIC ? wrapper : NULL;
}

static void add_registration(struct arena *arena, struct registrations *list, const struct registered_module *module,
                             enum symbol_kind kind, const struct registered_symbol *symbols, size_t count)
{
    struct registered_symbol *copy = arena_copy(arena, symbols, count, sizeof *symbols);
    if (copy)
        ARENA_APPEND(arena, list->items, list->count, (struct registration){module->handle, kind, {copy, count}});
}

static const struct registered_symbol *symbol_of(const struct symbol_list *list, const void *host)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].host == host || list->items[i].name == host)
            return &list->items[i];
    return NULL;
}

struct registrations registrations_of(struct arena *arena, const void *host)
{
    struct registrations list = {0};
    if (!shim_lock())
        return list;
    for (const struct registered_module *module = modules; module; module = module->hh.next) {
        for (enum symbol_kind kind = 0; kind < COUNT_OF(module->symbols); kind++) {
            const struct registered_symbol *symbol = symbol_of(&module->symbols[kind], host);
            if (symbol)
                add_registration(arena, &list, module, kind, symbol, 1);
        }
    }
    shim_unlock();
    return list;
}

struct registrations registrations_by(struct arena *arena, const struct object *object)
{
    struct registrations list = {0};
    if (!shim_lock())
        return list;
    for (const struct registered_module *module = modules; module; module = module->hh.next) {
        const struct symbol_list *kernels = &module->symbols[SYMBOL_KERNEL];
        if (object_holds(object, module->home) && kernels->count)
            add_registration(arena, &list, module, SYMBOL_KERNEL, kernels->items, kernels->count);
    }
    shim_unlock();
    return list;
}

size_t registry_kernels_seen(void)
{
    return kernels_seen;
}

bool registry_complete(void)
{
    return !lost_some;
}

void registry_abandon(void)
{
    modules = newest = NULL;
    lost_some = true;
}

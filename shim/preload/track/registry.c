#include "track/registry.h"

#include "host/cuda_api.h"
#include "runtime/lock.h"
#include "runtime/peek.h"
#include "track/failure_cache.h"

#include <stdlib.h>

static struct registered_module *modules, *newest;
static size_t kernels_seen;
static bool lost_some;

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
    if (!name)
        return;
    shim_lock();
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
    shim_lock();
    struct registered_module *module = find_module(handle);
    if (module) {
        HASH_DEL(modules, module);
        free(module->symbols[SYMBOL_KERNEL].items);
        free(module->symbols[SYMBOL_VARIABLE].items);
        free(module);
        newest = NULL;
        failure_cache_clear();
    }
    shim_unlock();
}

/* Every runtime so far keeps the wrapper's address in the handle's first word. That is undocumented, so peek is
 * used. */
static const void *first_word(void **handle)
{
    const void *word;
    return peek(handle, &word, sizeof word) == sizeof word ? word : NULL;
}

const void *watch_module_home(void **handle)
{
    shim_lock();
    const struct registered_module *module = find_module(handle);
    const void *home = module ? module->home : first_word(handle);
    shim_unlock();
    return home;
}

const void *registered_wrapper(const struct registered_module *module)
{
    const void *wrapper = first_word(module->handle);
    unsigned magic;
    return peek(wrapper, &magic, sizeof magic) == sizeof magic && magic == FATBIN_WRAPPER_MAGIC ? wrapper : NULL;
}

static const char *name_in(const struct symbol_list *list, const void *host)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].host == host)
            return list->items[i].name;
    return NULL;
}

bool registry_next(const void *host, struct registration *registration)
{
    const struct registered_module *module = registration->module ? registration->module->hh.next : modules;
    for (; module; module = module->hh.next) {
        for (enum symbol_kind kind = 0; kind < COUNT_OF(module->symbols); kind++) {
            const char *name = name_in(&module->symbols[kind], host);
            if (name) {
                *registration = (struct registration){module, name, kind};
                return true;
            }
        }
    }
    return false;
}

const struct registered_module *registry_modules(void)
{
    return modules;
}

size_t registry_kernels_seen(void)
{
    return kernels_seen;
}

bool registry_complete(void)
{
    return !lost_some;
}

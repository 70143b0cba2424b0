#include "track/handles.h"

#include "base/util.h"
#include "loaded/peek.h"
#include "runtime/lock.h"
#include "track/events.h"
#include "track/failure_cache.h"

#include <utlist.h>

struct handle {
    const void *value;
    struct handle *parent;      /* the library that a module or kernel came from */
    struct handle *prev, *next; /* among its parent's children */
    const char *kernel;
    struct owned *owned; /* NULL if there is a parent */
    struct cached_failure *failures;
    UT_hash_handle hh;
    char kernel_copy[];
};

struct owned {
    struct load load;
    bool refused; /* the driver has refused its images */
    struct arena arena;
    struct handle *children;
};

static struct handle *handles;
static _Atomic size_t load_count;

static struct handle *find(const void *value)
{
    struct handle *handle;
    HASH_FIND_PTR(handles, &value, handle);
    return handle;
}

static void free_handle(struct handle *handle)
{
    if (handle->owned)
        arena_free(&handle->owned->arena);
    free(handle->owned);
    free(handle);
}

static void discard(struct handle *handle)
{
    failure_cache_drop(&handle->failures);
    HASH_DEL(handles, handle); /* NOLINT(clang-analyzer-core.NullDereference): a table that holds it is not empty */
    free_handle(handle);
}

static void forget(const void *value)
{
    struct handle *handle = find(value);
    if (!handle)
        return;
    failure_cache_drop_unknown();
    if (handle->owned && handle->owned->load.wrapper)
        failure_cache_drop_symbols();
    if (handle->parent)
        DL_DELETE(handle->parent->owned->children, handle);
    for (struct handle *child = handle->owned ? handle->owned->children : NULL, *next; child; child = next) {
        next = child->next;
        discard(child);
    }
    discard(handle);
}

static bool add(struct handle *handle)
{
    HASH_ADD_PTR(handles, value, handle);
    if (HASH_ADDED(handle))
        return true;
    free_handle(handle);
    return false;
}

static struct handle *new_load(const void *value, const void *image, const char *path, const void *driver)
{
    struct handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return NULL;
    handle->value = value;
    handle->owned = calloc(1, sizeof *handle->owned);
    if (handle->owned && load_describe(&handle->owned->arena, image, path, driver, &handle->owned->load))
        return handle;
    free_handle(handle);
    return NULL;
}

void watch_load(const void *handle, const void *image, const char *path, const void *driver)
{
    KEEP_ERRNO;
    struct handle *fresh = new_load(handle, image, path, driver);
    load_count++;
    if (shim_lock()) {
        forget(handle); /* the handle may be reused: destroying a context frees modules without an unload */
        if (fresh)
            add(fresh);
        shim_unlock();
    } else if (fresh) {
        free_handle(fresh);
    }
}

static void add_child(const void *value, struct handle *parent, const char *kernel)
{
    /* A runtime's kernel names are not copied, because they outlive the load and PyTorch has megabytes of them. */
    size_t copied = kernel && !parent->owned->load.wrapper ? strlen(kernel) + 1 : 0;
    struct handle *child = calloc(1, sizeof *child + copied);
    if (!child)
        return;
    child->value = value;
    child->parent = parent;
    child->kernel = copied ? memcpy(child->kernel_copy, kernel, copied) : kernel;
    if (add(child))
        DL_APPEND(parent->owned->children, child);
}

void watch_derive(const void *handle, const void *library, const char *kernel)
{
    if (!shim_lock())
        return;
    const struct handle *known = find(handle);
    if (handle != library && !(known && known->parent && known->parent->value == library)) {
        forget(handle);
        struct handle *parent = find(library);
        if (parent && parent->owned)
            add_child(handle, parent, kernel);
    }
    shim_unlock();
}

void watch_unload(const void *handle)
{
    if (!shim_lock())
        return;
    forget(handle);
    shim_unlock();
}

static struct owned *owned_by(const struct handle *handle)
{
    return handle ? (handle->parent ? handle->parent : handle)->owned : NULL;
}

bool load_find(struct arena *arena, const void *handle, struct load *load, const char **kernel)
{
    if (!shim_lock())
        return false;
    const struct handle *known = find(handle);
    bool found = known && load_copy(arena, &owned_by(known)->load, load);
    if (found)
        *kernel = load->wrapper ? known->kernel : arena_strdup(arena, known->kernel);
    shim_unlock();
    if (found && load->wrapper)
        *kernel = peek_string(arena, *kernel);
    return found;
}

bool load_has_one_image(const void *handle)
{
    if (!shim_lock())
        return false;
    const struct owned *owned = owned_by(find(handle));
    bool has_one = owned && owned->load.ref.module.image_count == 1 && !owned->load.ref.module.part_count;
    shim_unlock();
    return has_one;
}

void load_note_failure(const void *handle)
{
    if (!shim_lock())
        return;
    struct owned *owned = owned_by(find(handle));
    if (owned)
        owned->refused = true;
    shim_unlock();
}

struct wrapper_list wrappers_refused(struct arena *arena, uintptr_t start, uintptr_t end)
{
    struct wrapper_list list = {0};
    if (!shim_lock())
        return list;
    for (const struct handle *handle = handles; handle; handle = handle->hh.next) {
        const void *wrapper = handle->owned && handle->owned->refused ? handle->owned->load.wrapper : NULL;
        if (wrapper && (uintptr_t)wrapper - start < end - start)
            ARENA_APPEND(arena, list.items, list.count, wrapper);
    }
    shim_unlock();
    return list;
}

size_t loads_seen(void)
{
    return load_count;
}

struct cached_failure **handle_failures(const void *handle)
{
    struct handle *known = find(handle);
    return known ? &known->failures : NULL;
}

void handles_abandon(void)
{
    handles = NULL;
}

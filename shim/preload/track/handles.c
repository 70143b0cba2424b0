#include "track/handles.h"

#include "base/util.h"
#include "loaded/peek.h"
#include "runtime/lock.h"
#include "track/events.h"
#include "track/failure_cache.h"
#include "track/launched.h"

#include <utlist.h>

struct handle {
    const void *value;
    struct handle *parent;      /* the load that a module or kernel came from; NULL if that was not seen */
    struct handle *prev, *next; /* among its parent's children */
    const char *kernel;
    struct owned *owned; /* only of a load */
    struct launch_record launches;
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
    launched_remove(handle->value);
    HASH_DEL(handles, handle); /* NOLINT(clang-analyzer-core.NullDereference): a table that holds it is not empty */
    free_handle(handle);
}

static void forget(const void *value)
{
    struct handle *handle = find(value);
    launched_remove(value);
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

static struct handle *new_load(const void *value, const struct load_request *request)
{
    struct handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return NULL;
    handle->value = value;
    handle->owned = calloc(1, sizeof *handle->owned);
    if (handle->owned && load_describe(&handle->owned->arena, request, &handle->owned->load))
        return handle;
    free_handle(handle);
    return NULL;
}

void watch_load(const void *handle, const struct load_request *request)
{
    KEEP_ERRNO;
    struct handle *fresh = new_load(handle, request);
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

/* A name in the library that holds the code is not copied, because PyTorch has megabytes of them. Nor is a name from a
 * load that was not seen, because its address is all that leads to the library. */
static bool keeps_address(const struct handle *parent, const char *kernel)
{
    const struct load *load = parent ? &parent->owned->load : NULL;
    return !kernel || !load ||
           (load->wrapper && (uintptr_t)kernel - load->home.start < load->home.end - load->home.start);
}

static void add_child(const void *value, struct handle *parent, const char *kernel, bool any_device)
{
    size_t copied = keeps_address(parent, kernel) ? 0 : strlen(kernel) + 1;
    struct handle *child = calloc(1, sizeof *child + copied);
    if (!child)
        return;
    child->value = value;
    child->parent = parent;
    child->kernel = copied ? memcpy(child->kernel_copy, kernel, copied) : kernel;
    child->launches.any_device = any_device;
    if (add(child) && parent)
        DL_APPEND(parent->owned->children, child);
}

static bool has_name(const struct handle *handle, const char *kernel)
{
    return handle->kernel == kernel || (handle->kernel == handle->kernel_copy && same_string(handle->kernel, kernel));
}

void watch_derive(const void *handle, const void *from, const char *kernel, bool any_device)
{
    if (handle == from || !shim_lock())
        return;
    struct handle *known = find(handle), *origin = find(from);
    struct handle *parent = origin && !origin->owned ? origin->parent : origin;
    if (origin && !kernel)
        kernel = origin->kernel;
    /* The handle may be reused: destroying a context frees its modules and functions without an unload. */
    if (!known || known->owned || known->parent != parent || !has_name(known, kernel)) {
        bool frees_parent = known && known == parent;
        forget(handle);
        if (!frees_parent && (parent || kernel))
            add_child(handle, parent, kernel, any_device);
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

/* Call with the lock held. */
static const char *name_of(struct arena *arena, const struct handle *handle)
{
    return handle->kernel == handle->kernel_copy ? arena_strdup(arena, handle->kernel) : handle->kernel;
}

bool load_find(struct arena *arena, const void *handle, struct load *load, const char **kernel)
{
    if (!shim_lock())
        return false;
    const struct handle *known = find(handle);
    bool found = owned_by(known) && load_copy(arena, &owned_by(known)->load, load);
    bool is_address = found && known->kernel != known->kernel_copy;
    if (found)
        *kernel = name_of(arena, known);
    shim_unlock();
    if (is_address)
        *kernel = peek_string(arena, *kernel);
    return found;
}

bool kernel_find(struct arena *arena, const void *handle, struct found_kernel *kernel)
{
    *kernel = (struct found_kernel){0};
    if (!shim_lock())
        return false;
    const struct handle *known = find(handle);
    const struct load *load = owned_by(known) ? &owned_by(known)->load : NULL;
    kernel->name = known ? name_of(arena, known) : NULL;
    kernel->has_load = load && kernel->name && load_copy(arena, load, &kernel->load);
    for (size_t i = 0; kernel->has_load && i < load->stubs.count; i++)
        if (strcmp(load->stubs.items[i].kernel, kernel->name) == 0)
            stubs_add_copy(arena, &kernel->load.stubs, &load->stubs.items[i]);
    shim_unlock();
    return kernel->name && !arena->exhausted;
}

bool launch_record_get(const void *handle, struct launch_record *record)
{
    if (!shim_lock())
        return false;
    const struct handle *known = find(handle);
    if (known)
        *record = known->launches;
    shim_unlock();
    return known;
}

void launch_record_set(const void *handle, const struct launch_record *record, bool finished)
{
    if (!shim_lock())
        return;
    struct handle *known = find(handle);
    if (known)
        known->launches = *record;
    if (finished)
        launched_add(handle);
    shim_unlock();
}

void launches_reconsider(void)
{
    if (!shim_lock())
        return;
    launched_clear();
    shim_unlock();
}

bool load_home(const void *handle, struct object_span *home)
{
    if (!shim_lock())
        return false;
    const struct owned *owned = owned_by(find(handle));
    if (owned)
        *home = owned->load.home;
    shim_unlock();
    return owned;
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
    launched_clear();
}

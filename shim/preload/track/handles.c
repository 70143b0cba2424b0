#include "track/handles.h"

#include "base/util.h"
#include "host/cuda_api.h"
#include "runtime/lock.h"
#include "runtime/peek.h"
#include "track/events.h"
#include "track/failure_cache.h"

#include <stdlib.h>
#include <utlist.h>

struct handle {
    const void *value;
    struct handle *parent;      /* the library that a module or kernel came from */
    struct handle *prev, *next; /* among its parent's children */
    const char *kernel;
    struct owned *owned; /* NULL if there is a parent */
    UT_hash_handle hh;
    char kernel_copy[];
};

struct owned {
    struct load load;
    struct arena arena;
    struct handle *children;
};

static struct handle *handles;
static size_t load_count;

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
    HASH_DEL(handles, handle); /* NOLINT(clang-analyzer-core.NullDereference): a table that holds it is not empty */
    free_handle(handle);
}

static void forget(const void *value)
{
    struct handle *handle = find(value);
    if (!handle)
        return;
    failure_cache_clear();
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

static bool describe_load(struct owned *owned, const void *image, const char *path)
{
    /* Reading the first word directly is safe, because the driver has just read it. */
    unsigned magic = 0;
    struct object object;
    if (image)
        memcpy(&magic, image, sizeof magic);
    if (magic != FATBIN_WRAPPER_MAGIC || !object_at(image, &object))
        return module_ref_read(&owned->arena, image, path, &owned->load.ref);
    owned->load.wrapper = image;
    return true;
}

static void add_load(const void *value, const void *image, const char *path)
{
    struct handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return;
    handle->value = value;
    handle->owned = calloc(1, sizeof *handle->owned);
    if (handle->owned && describe_load(handle->owned, image, path))
        add(handle);
    else
        free_handle(handle);
}

void watch_load(const void *handle, const void *image, const char *path)
{
    shim_lock();
    load_count++;
    forget(handle); /* the handle may be reused: destroying a context frees modules without an unload */
    add_load(handle, image, path);
    shim_unlock();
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
    shim_lock();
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
    shim_lock();
    forget(handle);
    shim_unlock();
}

static struct load *load_of_handle(const struct handle *handle)
{
    return &(handle->parent ? handle->parent : handle)->owned->load;
}

void load_note_failure(const void *handle)
{
    const struct handle *known = find(handle);
    if (known)
        load_of_handle(known)->failed = true;
}

const struct load *load_of(struct arena *arena, const void *handle, const char **kernel)
{
    const struct handle *known = find(handle);
    if (!known)
        return NULL;
    *kernel = peek_string(arena, known->kernel);
    return load_of_handle(known);
}

bool load_read(struct arena *arena, const struct load *load, struct module_ref *ref)
{
    return load->wrapper ? module_ref_read(arena, load->wrapper, NULL, ref) : module_ref_copy(arena, &load->ref, ref);
}

bool loads_visit_failed(const struct object *object, bool (*visit)(const struct load *load, void *context),
                        void *context)
{
    for (const struct handle *handle = handles; handle; handle = handle->hh.next) {
        const struct load *load = handle->owned ? &handle->owned->load : NULL;
        if (load && load->failed && object_holds(object, load->wrapper) && visit(load, context))
            return true;
    }
    return false;
}

bool wrapper_failed_to_load(const void *wrapper)
{
    for (const struct handle *handle = handles; handle; handle = handle->hh.next)
        if (handle->owned && handle->owned->load.wrapper == wrapper && handle->owned->load.failed)
            return true;
    return false;
}

size_t loads_seen(void)
{
    return load_count;
}

/* The wrappers of dlsym, dlclose and __cxa_finalize. dlopen is not wrapped, because a wrapper would lose the caller's
 * search path. */
#include "diagnose/old_driver.h"
#include "hooks/next.h"
#include "hooks/trampolines.h"
#include "host/cuda_driver.h"
#include "route/resolve.h"
#include "route/routes.h"
#include "track/jit_time.h"
#include "track/starters.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef void *dlsym_function(void *handle, const char *name);

static dlsym_function *next_dlsym(void)
{
    return NEXT(dlsym);
}

static bool lies_in(const void *address, bool (*is_kind)(const struct object *))
{
    struct object object;
    return object_at(address, &object) && is_kind(&object);
}

/* Whether the function is a shim's export. It may instead be a trampoline that another copy of the shim returned. */
static bool is_shim_export(const void *function, const char *name)
{
    return lies_in(function, object_is_shim) && is_exported_as(function, name);
}

/* Looks in the caller's own dependencies, which a dlsym call from the shim cannot see. */
static void *find_in_scope(const void *caller, const char *name)
{
    struct object object;
    struct resolution found = object_at(caller, &object) ? resolve_for(&object, name) : (struct resolution){0};
    return found.in_scope ? found.function : NULL;
}

/* Continues a lookup that found our own export. If no later object defines the name, the result is NULL, and the failed
 * lookup leaves the dlerror text that the program expects. */
static void *find_later_definition(void *handle, const char *name, const void *caller)
{
    void *found = next_dlsym()(RTLD_NEXT, name);
    if (!is_shim_export(found, name) && (found || handle != RTLD_DEFAULT))
        return found;
    found = find_in_scope(caller, name);
    if (found)
        (void)dlerror();
    return found;
}

/* Before glibc 2.24 a failed RTLD_NEXT lookup sets no error, so a program that trusts dlerror would call NULL. The
 * error is then set by looking up the name with a trailing space, which nothing defines. */
static void leave_lookup_error(void *handle, const char *name)
{
    char undefined[128];
    snprintf(undefined, sizeof undefined, "%s ", name);
    if (dlerror())
        (void)next_dlsym()(RTLD_NEXT, name);
    else
        (void)next_dlsym()(handle, undefined);
}

/* dlsym_entry.S jumps here, so the return address is the program's. */
static void *dlsym_for_hook(void *handle, const char *name)
{
    const void *caller = __builtin_return_address(0);
    void *found = handle == RTLD_NEXT ? NULL : next_dlsym()(handle, name);
    if (handle == RTLD_NEXT || is_shim_export(found, name)) {
        found = find_later_definition(handle, name, caller);
        if (!found)
            leave_lookup_error(handle, name);
    }
    enum hook hook;
    return found && hook_find(name, &hook) ? wrap_pointer(hook, found) : found;
}

static void *dlsym_for_jit(void *handle, const char *name)
{
    return jit_entry_timed(next_dlsym()(handle, name));
}

/* Called by dlsym_entry.S. */
dlsym_function *dlsym_choose(void *handle, const char *name, const void *caller);

dlsym_function *dlsym_choose(void *handle, const char *name, const void *caller)
{
    enum hook hook;
    bool is_cuda = name && looks_like_cuda(name);
    if (is_cuda)
        starters_note_dlsym(handle, name, caller);
    if (is_cuda && strcmp(name, JIT_ENTRY_NAME) == 0 && handle != RTLD_DEFAULT && handle != RTLD_NEXT &&
        lies_in(caller, object_is_driver))
        return dlsym_for_jit;
    if (!is_cuda || !hook_find(name, &hook))
        return next_dlsym();
    /* The driver's own lookups are not wrapped: under WSL, libcuda is a stub that looks up the real driver's
     * functions. */
    if (lies_in(caller, object_is_driver) || (handle == RTLD_NEXT && !lies_in(caller, object_precedes_shim)))
        return next_dlsym();
    return dlsym_for_hook;
}

/* A library's own destructors call this, however the library was closed: programs can reach libc's dlclose without
 * our wrapper. `object` is an address in the library. */
EXPORT void __cxa_finalize(void *object);

void __cxa_finalize(void *object)
{
    NEXT(__cxa_finalize)(object);
    routes_note_unload(object);
}

/* For routes, this covers libraries that call CUDA after __cxa_finalize, and those that do not call ours: they were
 * built with -nostartfiles, or opened with RTLD_DEEPBIND. */
EXPORT int dlclose(void *handle)
{
    watch_close(handle, __builtin_return_address(0));
    int result = NEXT(dlclose)(handle);
    routes_note_close();
    starters_drop_unloaded();
    return result;
}

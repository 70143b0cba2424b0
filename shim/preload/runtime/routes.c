#include "runtime/routes.h"

#include "runtime/resolve.h"

struct route routes[MAX_ROUTES];
_Atomic uint32_t route_hints[ROUTE_HINTS];
static _Atomic size_t route_count;
static atomic_uint unloads_begun, unloads_ended;

static struct route *route_covering(const void *address)
{
    for (struct route *route = routes, *end = routes + route_count; route < end; route++)
        if (route_covers(route, address))
            return route;
    return NULL;
}

static void forget_targets(struct route *route)
{
    for (size_t slot = 0; slot < ROUTE_SLOTS; slot++)
        atomic_store_explicit(&route->real[slot], NULL, memory_order_relaxed);
}

static bool belongs_to(const struct route *route, const struct object *object)
{
    return route->start == object->start && route->end == object->end;
}

static bool is_stale(const struct route *route)
{
    struct object object;
    return !object_at((const void *)route->start, &object) || !belongs_to(route, &object);
}

/* The threads that were unloading do not exist in the child. */
static void end_unloads_in_child(void)
{
    unloads_ended = unloads_begun;
}

static struct route *route_of(const struct object *object)
{
    struct route *route = route_covering((const void *)object->start), *unused = NULL;
    if (route && belongs_to(route, object))
        return route;
    for (route = routes; route < routes + route_count; route++) {
        if (is_stale(route)) {
            route->end = 0;
            route->shares_kernels = false;
            forget_targets(route);
            unused = route;
        }
    }
    static struct fork_reset reset = {.reset = end_unloads_in_child};
    shim_on_fork(&reset);
    if (!unused && route_count < MAX_ROUTES)
        unused = &routes[route_count++];
    if (unused) {
        unused->start = object->start;
        unused->end = object->end;
    }
    return unused;
}

/* Caches the function, unless an unload may have removed it. `begun` is unloads_begun from before the lookup. */
static void remember(struct route *route, unsigned slot, void *function, unsigned begun)
{
    if (!route || route->shares_kernels || unloads_ended != begun)
        return;
    route->real[slot] = function;
    if (unloads_begun != begun)
        route->real[slot] = NULL;
}

static void *resolve(unsigned slot, const char *name, const void *kernel, const void *caller)
{
    unsigned begun = unloads_begun;
    struct object object;
    if (object_at(kernel, &object)) {
        struct route *route = route_of(&object);
        struct resolution found = resolve_for(&object, name);
        if (found.in_scope && !(route && route->shares_kernels)) {
            remember(route, slot, found.function, begun);
            return found.function;
        }
    }
    if (!object_at(caller, &object))
        /* The caller is generated code, in no object. */
        return resolve_for(&(struct object){.name = ""}, name).function;
    void *function = resolve_for(&object, name).function;
    remember(route_of(&object), slot, function, begun);
    return function;
}

void *route_find(unsigned slot, const char *name, const void *kernel, const void *caller)
{
    /* Every object with kernels has registered them, so an address without a route is a handle. */
    struct route *route = route_covering(kernel);
    if (route && !route->shares_kernels)
        *route_hint(kernel) = (uint32_t)((char *)route - (char *)routes);
    else
        route = route_covering(caller);
    void *function = route ? route->real[slot] : NULL;
    if (function)
        return function;
    shim_lock();
    function = resolve(slot, name, kernel, caller);
    shim_unlock();
    return function;
}

static void note_shared_kernel(const void *kernel, const void *registrant)
{
    static const char runtime_symbol[] = "__cudaRegisterFatBinary";
    struct object holder, other;
    if (!object_at(kernel, &holder) || !object_at(registrant, &other) ||
        resolve_for(&holder, runtime_symbol).function == resolve_for(&other, runtime_symbol).function)
        return;
    struct route *route = route_of(&holder);
    if (route) {
        route->shares_kernels = true;
        forget_targets(route);
    }
}

void routes_note_kernel(const void *kernel, const void *registrant)
{
    struct route *route = route_covering(kernel);
    if (route && (route->shares_kernels || route == route_covering(registrant)))
        return;
    shim_lock();
    note_shared_kernel(kernel, registrant);
    shim_unlock();
}

void routes_begin_unload(void)
{
    unloads_begun++;
    for (size_t i = 0; i < route_count; i++)
        forget_targets(&routes[i]);
}

void routes_end_unload(void)
{
    unloads_ended++;
}

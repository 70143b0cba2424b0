#include "route/routes.h"

#include "base/util.h"
#include "route/resolve.h"
#include "runtime/lock.h"

struct route no_route, unseen_route;

/* Generated code is in no object, and all of it shares this route. `end` is not 0, because that marks a route as
 * free. */
static struct route generated_code = {.start = 1, .end = 1};

static _Atomic(struct route *) routes = &generated_code;
static atomic_uint unload_count;
static unsigned last_serial;

unsigned routes_unload_count(void)
{
    return unload_count;
}

static bool covers(const struct route *route, uintptr_t address)
{
    return address >= route->start && address < route->end;
}

/* The functions from here to `add` are called with the lock held. */

static struct route *route_covering(const void *address)
{
    struct route *route = routes;
    while (route && !covers(route, (uintptr_t)address))
        route = route->next;
    return route;
}

/* Empties the slots that point into `target`, or all if that is NULL. */
static void empty_slots(_Atomic(void *) *slots, const struct route *target)
{
    for (size_t slot = 0; slot < ROUTE_SLOTS; slot++)
        if (slots[slot] && (!target || covers(target, (uintptr_t)slots[slot])))
            slots[slot] = NULL;
}

/* Forgets the functions that the object calls, and those that it defines. */
static void empty(struct route *route)
{
    empty_slots(route->real, NULL);
    empty_slots(route->own, NULL);
    for (struct route *other = routes; other && route->is_target; other = other->next) {
        empty_slots(other->real, route);
        empty_slots(other->own, route);
    }
    route->is_target = false;
}

static void drop(struct route *route)
{
    route_table_reassign(route->start, route->end, &no_route);
    empty(route);
    route->shares_kernels = route->unannounced = false;
    route->former_start = route->start;
    route->start = route->end = 0;
}

/* Routes that overlap the object without matching it are dropped, since their objects are gone. */
static struct route *add(const struct object *object, bool unannounced)
{
    struct route *unused = NULL;
    for (struct route *route = routes; route; route = route->next) {
        if (route->start == object->start && route->end == object->end)
            return route;
        if (route->start < object->end && object->start < route->end)
            drop(route);
        if (!route->end && (!unused || route->former_start == object->start))
            unused = route;
    }
    if (!unused && (unused = calloc(1, sizeof *unused))) {
        unused->next = routes;
        routes = unused;
    }
    if (unused) {
        unused->serial = ++last_serial;
        unused->unannounced = unannounced;
        unused->after_finalize = unused->former_start == object->start;
        unused->start = object->start;
        unused->end = object->end;
        route_table_reassign(object->start, object->end, unused);
    }
    return unused;
}

static bool is_our_finalize(const char *import, const void *target, void *context)
{
    (void)context;
    struct object library;
    return import[0] == '_' && strcmp(import, "__cxa_finalize") == 0 && object_at(target, &library) &&
           object_holds(&library, (const void *)routes_note_unload);
}

/* Returns the route that already covers the address, if any, and records the answer for its page. */
static struct route *known_route(const void *address)
{
    struct route *route = route_table_find(address);
    if (route && route != &no_route)
        return route;
    if (!shim_lock())
        return NULL;
    route = route_covering(address);
    route_table_set(address, route ? route : &no_route);
    shim_unlock();
    return route;
}

/* NULL if memory ran out. */
static struct route *route_of(const struct object *object, const void *address)
{
    struct route *route = known_route(address);
    if (route && route->start == object->start && route->end == object->end)
        return route;
    /* A program is never unloaded. */
    struct import_visitor visitor = {is_our_finalize, NULL, object->start, object->end};
    bool unannounced = object->name[0] && !dynamic_visit_imports(object->dynamic, &visitor);
    if (!shim_lock())
        return NULL;
    route = add(object, unannounced);
    if (route)
        route_table_set(address, route);
    shim_unlock();
    return route;
}

static struct route *route_at(const void *address)
{
    struct object object;
    struct route *route = route_table_find(address);
    if (route && route != &no_route)
        return route;
    route = route ? NULL : known_route(address);
    return route || !object_at(address, &object) ? route : route_of(&object, address);
}

bool routes_know_address(const void *address)
{
    return route_at(address) != NULL;
}

struct object_span routes_span_at(const void *address)
{
    if (!shim_lock())
        return (struct object_span){0};
    const struct route *route = route_table_find(address);
    if (!route)
        route = route_covering(address);
    struct object_span span = {0};
    if (route && covers(route, (uintptr_t)address))
        span = (struct object_span){route->start, route->end, route->serial};
    shim_unlock();
    return span;
}

/* `unloads` is the count from before the resolution. If it has changed, the function's library may be gone, so nothing
 * is stored. */
static void remember(struct route *route, unsigned slot, struct resolution found, unsigned unloads)
{
    struct route *target = route && found.function ? route_at(found.function) : NULL;
    if (!target || !shim_lock())
        return;
    if (unloads == unload_count) {
        target->is_target = true;
        route->own[slot] = found.function;
        route->real[slot] = found.in_scope && !route->shares_kernels ? found.function : NULL;
    }
    shim_unlock();
}

/* What the object at this address calls. */
static struct resolution resolution_at(struct routed_name function, const void *address)
{
    struct route *route = route_table_find(address);
    if (!route || route == &no_route)
        route = address_is_loaded(address) ? known_route(address) : &generated_code;
    void *own = route ? route->own[function.slot] : NULL;
    if (own)
        return (struct resolution){own, route->real[function.slot] != NULL};
    KEEP_ERRNO;
    unsigned unloads = unload_count;
    struct object object = {.name = ""};
    route = object_at(address, &object) ? route_of(&object, address) : &generated_code;
    struct resolution found = resolve_for(&object, function.name);
    remember(route, function.slot, found, unloads);
    return found;
}

void *route_find(struct routed_name function, const void *kernel, const void *caller)
{
    /* Every object with kernels has registered them, so an address without a route is a handle. */
    struct route *holder = route_table_find(kernel);
    if (!holder)
        holder = route_at(kernel);
    if (holder && holder != &no_route && !holder->shares_kernels) {
        struct resolution found = resolution_at(function, kernel);
        if (found.in_scope)
            return found.function;
    }
    return resolution_at(function, caller).function;
}

/* An object that registers kernels has just been loaded. So the route is emptied of what an earlier object at this
 * address left in it. */
static void start_afresh(struct route *route)
{
    if (!route->after_finalize || !shim_lock())
        return;
    empty(route);
    route->after_finalize = false;
    shim_unlock();
}

void routes_note_kernel(struct routed_name function, const void *kernel, const void *registrant)
{
    /* The last route is tried first, so that the table gets only the pages of kernels that are used. */
    static THREAD_LOCAL struct route *last;
    struct route *own = last && covers(last, (uintptr_t)registrant) ? last : route_at(registrant);
    struct route *holder = own && covers(own, (uintptr_t)kernel) ? own : route_at(kernel);
    last = own;
    if (own)
        start_afresh(own);
    if (!holder || !own || holder == own || holder->shares_kernels ||
        resolution_at(function, kernel).function == resolution_at(function, registrant).function || !shim_lock())
        return;
    holder->shares_kernels = true;
    empty_slots(holder->real, NULL);
    shim_unlock();
}

void routes_note_unload(const void *address)
{
    unload_count++;
    if (routes == &generated_code || !shim_lock())
        return;
    struct route *route = route_covering(address);
    if (route)
        drop(route);
    shim_unlock();
}

void routes_note_close(void)
{
    unload_count++;
    if (routes == &generated_code || !shim_lock())
        return;
    /* These routes are not dropped, because their objects may still be loaded and calling. */
    for (struct route *route = routes; route; route = route->next)
        if (route->unannounced || route->after_finalize)
            empty(route);
    shim_unlock();
}

/* A route caches, for one calling object, the real function that each wrapper must call. Any thread may use routes, and
 * a hit takes no lock.
 *
 * A call is routed by the object that holds its kernel, if there is one. Otherwise it is routed by its return address,
 * which a tail call makes unreliable. */
#pragma once

#include "runtime/lock.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ROUTE_SLOTS = 128,
    ROUTE_HINTS = 1024,
    MAX_ROUTES = 256, /* further objects are resolved at each call */
};

struct route {
    _Atomic uintptr_t start, end;
    _Atomic(void *) real[ROUTE_SLOTS]; /* NULL until first needed */
    atomic_bool shares_kernels;
};

/* The routes are static, so that forwarding never depends on an allocation. Pages that are not used cost nothing. */
extern __attribute__((visibility("hidden"))) struct route routes[MAX_ROUTES];

/* For each page of addresses, the route that was last used. It is stored as an offset in bytes, so that the initial
 * zero is a valid route too. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t route_hints[ROUTE_HINTS];

static inline _Atomic uint32_t *route_hint(const void *address)
{
    return &route_hints[(uintptr_t)address / 4096 % ROUTE_HINTS];
}

static inline bool route_covers(const struct route *route, const void *address)
{
    return (uintptr_t)address < route->end && (uintptr_t)address >= route->start;
}

/* Returns the cached real function, or NULL if route_find must be called. */
static inline void *route_lookup(unsigned slot, const void *address)
{
    struct route *route = (void *)((char *)routes + atomic_load_explicit(route_hint(address), memory_order_relaxed));
    return route_covers(route, address) ? route->real[slot] : NULL;
}

/* Returns the real function, or NULL if nothing defines the name. `kernel` may be any value. */
void *route_find(unsigned slot, const char *name, const void *kernel, const void *caller);

/* Records a registration. If two objects instantiate one template, the kernel's address may lie in the other object.
 * That object's kernel addresses then no longer identify a runtime. */
void routes_note_kernel(const void *kernel, const void *registrant);

/* Call these before and after anything that may unload an object. They take no lock. */
void routes_begin_unload(void);
void routes_end_unload(void);

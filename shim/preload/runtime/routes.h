/* Remembers, for each calling object, where each wrapper must forward to. Any thread; a hit takes no lock.
 *
 * A call is routed by the object that holds its kernel where there is one, and otherwise by its return address, which
 * a tail call makes unreliable. */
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

/* Static, so that forwarding never depends on an allocation. Pages that are not used cost nothing. */
extern __attribute__((visibility("hidden"))) struct route routes[MAX_ROUTES];

/* By page, the route that last served it; as an offset in bytes, so that zero is a route too. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t route_hints[ROUTE_HINTS];

static inline _Atomic uint32_t *route_hint(const void *address)
{
    return &route_hints[(uintptr_t)address / 4096 % ROUTE_HINTS];
}

static inline bool route_covers(const struct route *route, const void *address)
{
    return (uintptr_t)address < route->end && (uintptr_t)address >= route->start;
}

/* NULL if route_find must be asked. */
static inline void *route_lookup(unsigned slot, const void *address)
{
    struct route *route = (void *)((char *)routes + atomic_load_explicit(route_hint(address), memory_order_relaxed));
    return route_covers(route, address) ? route->real[slot] : NULL;
}

/* `kernel` may be any value. NULL if nothing defines the name. */
void *route_find(unsigned slot, const char *name, const void *kernel, const void *caller);

/* Notes a registration. If the kernel's address lies in another object (a template that both instantiate), it no longer
 * tells whose runtime is meant. */
void routes_note_kernel(const void *kernel, const void *registrant);

/* To be called around anything that may unload an object. Takes no lock. */
void routes_begin_unload(void);
void routes_end_unload(void);

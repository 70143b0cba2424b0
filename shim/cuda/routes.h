/* Remembers, for each calling object, where each wrapper must forward to. Any thread; a hit takes no lock.
 *
 * A call is routed by the object that holds its kernel where there is one, and otherwise by its return address, which
 * a tail call makes unreliable. */
#pragma once

#include "cuda/lock.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ROUTE_SLOTS = 128
};

struct route {
    _Atomic uintptr_t start, size;
    _Atomic(void *) real[ROUTE_SLOTS]; /* NULL until first needed */
    atomic_bool shares_kernels;
};

extern __attribute__((visibility("hidden"))) THREAD_LOCAL struct route *last_route;

static inline void *route_lookup(struct route *route, unsigned slot, const void *address)
{
    if ((uintptr_t)address - atomic_load_explicit(&route->start, memory_order_acquire) >=
        atomic_load_explicit(&route->size, memory_order_acquire))
        return NULL;
    return atomic_load_explicit(&route->real[slot], memory_order_acquire);
}

/* For when last_route has no answer. `kernel` may be any value. NULL if nothing defines the name. */
void *route_find(unsigned slot, const char *name, const void *kernel, const void *caller);

/* Notes a registration. If the kernel's address lies in another object (a template that both instantiate), it no longer
 * tells whose runtime is meant. */
void routes_note_kernel(const void *kernel, const void *registrant);

/* To be called around anything that may unload an object. Takes no lock. */
void routes_begin_unload(void);
void routes_end_unload(void);

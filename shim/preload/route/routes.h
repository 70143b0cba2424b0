/* A route caches, for one loaded object, the real function that each wrapper must call. Any thread may use routes, and
 * a hit takes no lock.
 *
 * A call is routed by the object that holds its kernel, if there is one. Otherwise it is routed by its return address,
 * which a tail call makes unreliable. */
#pragma once

#include "route/route_table.h"

#include <stdbool.h>

enum {
    ROUTE_SLOTS = 192
};

/* A route is never freed, since readers take no lock. It is emptied when its object is unloaded, and then reused. */
struct route {
    _Atomic(void *) real[ROUTE_SLOTS]; /* for calls about its kernels; NULL until first needed */
    _Atomic(void *) own[ROUTE_SLOTS];  /* for calls from its code; set even if the function is a guess */
    atomic_bool shares_kernels;
    bool is_target;   /* other routes may lead into the object */
    bool unannounced; /* the object's unloading does not reach our __cxa_finalize */
    /* An object at this address has called __cxa_finalize. It may still be running its last destructors. */
    atomic_bool after_finalize;
    uintptr_t start, end, former_start;
    unsigned serial;
    struct route *next;
};

/* Returns the cached real function, or NULL if route_find must be called. */
static inline void *route_lookup(unsigned slot, const void *address, bool is_caller)
{
    uintptr_t bits = (uintptr_t)address;
    struct route_branch *branch = *branch_entry(bits);
    if (!branch)
        return NULL;
    struct route *route = *route_entry(*leaf_entry(branch, bits), bits);
    return (is_caller ? route->own : route->real)[slot];
}

/* A wrapped function. */
struct routed_name {
    unsigned slot;
    const char *name;
};

/* Returns the real function, or NULL if nothing defines the name. `kernel` may be any value. */
void *route_find(struct routed_name function, const void *kernel, const void *caller);

/* Records a registration through `function`. If two objects instantiate one template, the kernel's address may lie in
 * the other object. If their runtimes differ, that object's kernel addresses no longer identify a runtime. */
void routes_note_kernel(struct routed_name function, const void *kernel, const void *registrant);

/* Whether the address is in a loaded object. Only the first question about each object reaches the loader. */
bool routes_know_address(const void *address);

/* Where an object lies. Another object at the same place has another serial number. */
struct object_span {
    uintptr_t start, end;
    unsigned serial;
};

/* The span of the object that holds the address, if it has a route; or else all zeros. It does not ask the loader. */
struct object_span routes_span_at(const void *address);

/* The object that holds this address is about to be unloaded. */
void routes_note_unload(const void *address);

/* Objects that do not announce their unloading may have been unloaded. */
void routes_note_close(void);

/* A number that changes whenever an object may have been unloaded. */
unsigned routes_unload_count(void);

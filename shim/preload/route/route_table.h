/* Maps a page of addresses to the route of the object that holds it. A launch reads it without a lock, and its cost
 * must not depend on where libraries were loaded. So it is a tree like the processor's page table, which has no
 * collisions. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct route;

/* The three levels are indexed by bits 47 to 32, 31 to 21 and 20 to 12 of an address. The loader uses no higher bit.
 * Below the first level no pointer is NULL, which saves a launch two tests. */
struct route_leaf {
    _Atomic(struct route *) routes[512];
};

struct route_branch {
    _Atomic(struct route_leaf *) leaves[2048];
};

#pragma GCC visibility push(hidden)
extern _Atomic(struct route_branch *) route_branches[65536];

/* The routes of a page that is in no known object, and of one that has not been seen. They have no functions. */
extern struct route no_route, unseen_route;
#pragma GCC visibility pop

static inline _Atomic(struct route_branch *) *branch_entry(uintptr_t address)
{
    return &route_branches[(uint16_t)(address >> 32)];
}

static inline _Atomic(struct route_leaf *) *leaf_entry(struct route_branch *branch, uintptr_t address)
{
    return &branch->leaves[(uint32_t)address >> 21];
}

static inline _Atomic(struct route *) *route_entry(struct route_leaf *leaf, uintptr_t address)
{
    return &leaf->routes[address >> 12 & 511];
}

/* NULL if the page has not been seen. Any thread may call it, without the lock. */
struct route *route_table_find(const void *address);

/* Call these two with the lock held. */

/* If memory runs out, the page is not recorded. */
void route_table_set(const void *address, struct route *route);

/* Changes the route of the pages in this range that have been seen. */
void route_table_reassign(uintptr_t start, uintptr_t end, struct route *route);

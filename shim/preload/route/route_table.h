/* Maps a page of addresses to the route of the object that holds it. It is a hash table of our own, because a launch
 * must read it in a dozen instructions and without a lock, however many libraries there are. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct route;

struct page_entry {
    _Atomic uintptr_t page; /* 0 if the entry is empty; its route is then no_route, which suits page 0 */
    _Atomic(struct route *) route;
};

/* A lookup starts at one of the first `size` entries and goes forwards. At most a quarter of `size` are in use, and as
 * many more entries follow, so it never has to wrap around. */
struct page_table {
    uint64_t size, used;
    const struct page_table *older;
    struct page_entry entries[];
};

extern __attribute__((visibility("hidden"))) _Atomic(struct page_table *) route_table;

/* The route of a page that is in no known object. It has no functions. */
extern __attribute__((visibility("hidden"))) struct route no_route;

static inline uintptr_t page_of(const void *address)
{
    return (uintptr_t)address / 4096;
}

/* Fibonacci hashing, which spreads libraries that lie at even distances. */
static inline struct page_entry *first_entry_for(struct page_table *table, uintptr_t page)
{
    return &table->entries[(uint32_t)((uint32_t)page * 0x9e3779b1U) * table->size >> 32];
}

/* NULL if the page has not been seen. Any thread may call it, without the lock. */
static inline struct route *route_table_find(const void *address)
{
    uintptr_t page = page_of(address), found;
    struct page_entry *entry = first_entry_for(route_table, page);
    for (; __builtin_expect((found = entry->page) != page, 0); entry++)
        if (!found)
            return NULL;
    struct route *route = entry->route;
    if (!route)
        __builtin_unreachable();
    return route;
}

/* Call these two with the lock held. */

/* If memory runs out, the page is not recorded. */
void route_table_set(const void *address, struct route *route);

/* Changes the route of the pages in this range that have been seen. */
void route_table_reassign(uintptr_t start, uintptr_t end, struct route *route);

/* Each change is published by its last store, so readers and a forked child always see a whole table. */
#include "route/route_table.h"

#include <stdlib.h>

static struct page_table empty_table = {.entries = {{0, &no_route}}};

_Atomic(struct page_table *) route_table = &empty_table;

static struct page_entry *end_of(struct page_table *table)
{
    return table->entries + table->size + table->size / 4 + 1;
}

static struct page_entry *entry_for(struct page_table *table, uintptr_t page)
{
    struct page_entry *entry = first_entry_for(table, page);
    while (entry->page && entry->page != page)
        entry++;
    return entry;
}

static void put(struct page_table *table, uintptr_t page, struct route *route)
{
    struct page_entry *entry = entry_for(table, page);
    table->used += !entry->page;
    entry->route = route;
    entry->page = page;
}

/* The old table is kept, because another thread may be reading it. All old tables together are smaller than the new. */
static void grow(void)
{
    struct page_table *old = route_table;
    uint64_t size = old->size ? old->size * 2 : 256, count = size + size / 4 + 1;
    struct page_table *table = malloc(sizeof *table + count * sizeof *table->entries);
    if (!table)
        return;
    *table = (struct page_table){.size = size, .older = old};
    for (size_t i = 0; i < count; i++)
        table->entries[i] = (struct page_entry){0, &no_route};
    for (const struct page_entry *entry = old->entries; entry < end_of(old); entry++)
        if (entry->page)
            put(table, entry->page, entry->route);
    route_table = table;
}

void route_table_set(const void *address, struct route *route)
{
    uintptr_t page = page_of(address);
    if (route_table->used >= route_table->size / 4)
        grow();
    struct page_table *table = route_table;
    if (page && (table->used < table->size / 4 || entry_for(table, page)->page))
        put(table, page, route);
}

void route_table_reassign(uintptr_t start, uintptr_t end, struct route *route)
{
    struct page_table *table = route_table;
    uintptr_t first = page_of((const void *)start), last = page_of((const void *)(end - 1));
    for (struct page_entry *entry = table->entries, *past = end_of(table); entry < past; entry++)
        if (entry->page && entry->page >= first && entry->page <= last)
            entry->route = route;
}

#include "track/launched.h"

#include <stdlib.h>

enum {
    FIRST_SHIFT = 64 - 8,
    HOMES_PER_HANDLE = 4, /* at least; most searches then end at the first slot */
};

/* Until the first handle is added, every handle has one of two empty slots. */
static union {
    struct launched_table table;
    char room[sizeof(struct launched_table) + 2 * sizeof(void *)];
} none = {.table.shift = 63};

_Atomic(struct launched_table *) launched_table = &none.table;
static size_t count;

static size_t homes_of(uint64_t shift)
{
    return (size_t)1 << (64 - shift);
}

/* The slots after the last home have room for all the handles that the table may hold. */
static size_t slots_of(uint64_t shift)
{
    return homes_of(shift) + homes_of(shift) / HOMES_PER_HANDLE;
}

/* The slot that holds the handle, or else the empty one where it belongs. */
static _Atomic(const void *) *slot_for(struct launched_table *table, const void *handle)
{
    _Atomic(const void *) *slot = &table->slots[launched_home(table, handle)];
    while (*slot && *slot != handle)
        slot++;
    return slot;
}

static bool grow(void)
{
    const struct launched_table *old = launched_table;
    uint64_t shift = old == &none.table ? FIRST_SHIFT : old->shift - 1;
    struct launched_table *table = calloc(1, sizeof *table + slots_of(shift) * sizeof *table->slots);
    if (!table)
        return false;
    table->shift = shift;
    for (size_t i = 0; i < slots_of(old->shift); i++)
        if (old->slots[i])
            *slot_for(table, old->slots[i]) = old->slots[i];
    launched_table = table;
    return true;
}

void launched_add(const void *handle)
{
    if (launched_contains(handle) || (count == homes_of(launched_table->shift) / HOMES_PER_HANDLE && !grow()))
        return;
    *slot_for(launched_table, handle) = handle;
    count++;
}

void launched_remove(const void *handle)
{
    struct launched_table *table = launched_table;
    _Atomic(const void *) *slot = slot_for(table, handle);
    if (!*slot)
        return;
    *slot = NULL;
    count--;
    /* The handles that follow may have been pushed past this slot, so each is placed again. */
    for (const void *next; (next = atomic_exchange(++slot, NULL));)
        *slot_for(table, next) = next;
}

void launched_clear(void)
{
    struct launched_table *table = launched_table;
    for (size_t i = 0; i < slots_of(table->shift); i++)
        table->slots[i] = NULL;
    count = 0;
}

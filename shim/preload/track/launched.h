/* The set of kernel handles whose launches need no more attention. Every launch asks it, without the lock, so it is an
 * array with linear probing. A reader that races with a change may miss a handle, which only costs it the slow path. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A table is never freed, since readers take no lock. Its last slot is always empty, so a search need not wrap. */
struct launched_table {
    uint64_t shift;
    _Atomic(const void *) slots[];
};

extern __attribute__((visibility("hidden"))) _Atomic(struct launched_table *) launched_table;

/* Fibonacci hashing, which spreads the evenly spaced addresses of an allocator. */
static inline size_t launched_home(const struct launched_table *table, const void *handle)
{
    return (uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> table->shift;
}

static inline bool launched_contains(const void *handle)
{
    const struct launched_table *table = launched_table;
    for (size_t slot = launched_home(table, handle);; slot++) {
        const void *found = table->slots[slot];
        if (__builtin_expect(found == handle, 1))
            return true;
        if (!found)
            return false;
    }
}

/* Call these with the lock held. If memory runs out, a handle is not added. */
void launched_add(const void *handle);
void launched_remove(const void *handle);
void launched_clear(void);

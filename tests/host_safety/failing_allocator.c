/* Linked into a shim in place of its allocator. Refuses allocation number REFUSE, or with REFUSE_ALL_FROM that one and
 * every later one. With TALLY set, it prints at exit the number of allocations and the bytes still in use. */
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void __real_free(void *block);

static atomic_long asked, bytes_in_use;

static long number_in(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : 0;
}

static bool refused(void)
{
    long number = ++asked, from = number_in("REFUSE_ALL_FROM");
    return number == number_in("REFUSE") || (from && number >= from);
}

/* The shim also frees what the demangler has allocated, so a mark at the end identifies the counted blocks. */
static uintptr_t *mark_of(void *block)
{
    return (uintptr_t *)((char *)block + malloc_usable_size(block)) - 1;
}

static void *counted(void *block)
{
    if (block) {
        *mark_of(block) = ~(uintptr_t)block;
        bytes_in_use += (long)malloc_usable_size(block);
    }
    return block;
}

static void *released(void *block)
{
    if (block && *mark_of(block) == ~(uintptr_t)block) {
        *mark_of(block) = 0;
        bytes_in_use -= (long)malloc_usable_size(block);
    }
    return block;
}

void *__wrap_malloc(size_t size)
{
    return refused() ? NULL : counted(__real_malloc(size + sizeof(uintptr_t)));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refused() ? NULL : counted(__real_calloc(1, count * size + sizeof(uintptr_t)));
}

void *__wrap_realloc(void *old, size_t size)
{
    return refused() ? NULL : counted(__real_realloc(released(old), size + sizeof(uintptr_t)));
}

void __wrap_free(void *block)
{
    __real_free(released(block));
}

__attribute__((destructor)) static void print_counts(void)
{
    if (getenv("TALLY"))
        fprintf(stderr, "allocations %ld, in use %ld\n", asked, bytes_in_use);
}

/* Linked into a shim, in front of its allocator. Refuses allocation number REFUSE, or with REFUSE_ALL_FROM that one and
 * every later one. With TALLY set, it prints at exit the number of allocations and the bytes still in use. */
#include <stdatomic.h>
#include <stdbool.h>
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

/* The shim's heap keeps each block's size two words before it. */
static long size_of(const void *block)
{
    return block ? ((const long *)block)[-2] : 0;
}

static void *counted(void *block)
{
    bytes_in_use += size_of(block);
    return block;
}

static void *released(void *block)
{
    bytes_in_use -= size_of(block);
    return block;
}

void *__wrap_malloc(size_t size)
{
    return refused() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refused() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *old, size_t size)
{
    return refused() ? NULL : counted(__real_realloc(released(old), size));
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

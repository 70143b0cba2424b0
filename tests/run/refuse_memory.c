/* A preload that refuses the command's allocation number REFUSE_ALL_FROM, and every later one. With TALLY set, it
 * writes one byte to that descriptor for each allocation. The programs that the command starts do not load it. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static atomic_long asked;
static long refuse_from, tally;

static long number_in(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void)
{
    refuse_from = number_in("REFUSE_ALL_FROM");
    tally = number_in("TALLY");
    unsetenv("LD_PRELOAD");
}

static bool refused(void)
{
    if (tally && write((int)tally, ".", 1) != 1)
        abort();
    if (!refuse_from || ++asked < refuse_from)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return refused() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return refused() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return refused() ? NULL : __libc_realloc(ptr, size);
}

/* Finds the libc functions that we wrap. */
#pragma once

/* The first definition that is later than ours in the lookup order, or NULL. With glibc it calls nothing in libc. */
void *later_definition(const char *name);

/* Finds the definition of a libc function that is later than ours in the lookup order, and keeps it in *cache. It is
 * safe before any constructor has run. dlvsym would need a version that differs between systems, would skip other
 * preloads, and is not in musl. */
void *next_definition(_Atomic(void *) *cache, const char *name);

/* That definition of a declared function, with its type, and with a cache for this use. */
#define NEXT(name)                                           \
    ({                                                       \
        static _Atomic(void *) cache;                        \
        (__typeof__(&(name)))next_definition(&cache, #name); \
    })

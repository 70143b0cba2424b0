/* Finds the libc functions that we wrap. */
#pragma once

/* Finds the definition of a libc function that is later than ours in the lookup order, and keeps it in *cache. It is
 * safe before any constructor has run. dlvsym would need a version that differs between systems, would skip other
 * preloads, and is not in musl. */
void *next_definition(_Atomic(void *) *cache, const char *name);

/* The definition of a libc function that comes after ours: libc's own, or that of a later preload. */
#pragma once

/* Looks it up once, into *cache. Safe before any constructor has run, a sanitizer's included. */
void *next_definition(_Atomic(void *) *cache, const char *name);

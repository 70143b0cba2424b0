/* Defines a wrapper of a libc function, which forwards to the next definition in the loader's order. */
#pragma once

#include "simgpu.h"

struct next {
    const char *name;
    void *_Atomic function; /* NULL until it is looked up */
};

/* Begins the definition of a wrapper. Its C name differs from its symbol, because glibc's headers declare these
 * functions with other types, inline bodies or not at all, depending on the release. */
#define WRAP(type, name, ...)                                                                     \
    static struct next next_##name __attribute__((section("simgpu_next"), used)) = {#name, NULL}; \
    EXPORT type wrap_##name(__VA_ARGS__) __asm__(#name);                                          \
    type wrap_##name(__VA_ARGS__)

#define NEXT(name) ((__typeof__(&wrap_##name))next_function(&next_##name))

/* Allocators call a few functions while they start, and a lookup may allocate. So those wrappers make the system call
 * themselves until this is true. */
#define HAS_NEXT(name) (next_##name.function != NULL)

void *next_function(struct next *next);

/* Sets errno and returns -1. */
int fail(int error);

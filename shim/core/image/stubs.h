/* Finds the stubs in one image of a module, and what the other images have in their place. */
#pragma once

#include "image/module.h"

struct stub {
    const char *kernel;   /* mangled */
    struct module module; /* a copy, in which each image has the kernel's `body` */
};

struct stubs {
    struct stub *items;
    size_t count;
    bool saw_kernel; /* the image has a kernel that was asked about, whether or not it is a stub */
};

/* The stubs in the module's image number `chosen`, sorted by name, or only that of `kernel` unless it is NULL. Thrust's
 * dummy kernel is left out. No other image is read, and one that cannot be read has no stubs. */
struct stubs stubs_find(struct arena *arena, const struct source *source, const struct module *module, size_t chosen,
                        const char *kernel);

/* Reads the bodies of those kernels in the other images. */
void stubs_compare(const struct source *source, const struct stubs *stubs, size_t chosen);

/* Appends a deep copy, and returns it; NULL if memory ran out. */
struct stub *stubs_add_copy(struct arena *arena, struct stubs *stubs, const struct stub *stub);

/* Finds the stubs that the user's GPUs would get from a file, where another image has a real body. No verdict depends
 * on them, since most are never launched. */
#pragma once

#include "kimgshim/check/scan/naming.h"

struct listed_stub {
    const char *kernel; /* mangled */
    enum body body;
    const char *image;      /* the name of the one that the GPU gets */
    struct strings real_in; /* the names of those with a real body */
};

struct listed_stubs {
    struct listed_stub *items;
    size_t count;
    bool incomplete; /* the budget for decompressing ran out */
};

/* Returns a list for each GPU; or NULL, unless all kernels are to be named. */
struct listed_stubs *list_stubs(struct arena *arena, const struct source *source, const struct inventory *inventory,
                                const struct summary *summary, struct naming *naming);

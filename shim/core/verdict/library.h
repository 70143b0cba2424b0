/* Works out the verdict on a whole library from the verdicts on its modules. */
#pragma once

#include "image/inventory.h"
#include "verdict/verdict.h"

enum library_state {
    LIBRARY_NO_CODE = 0, /* it holds no kernels */
    LIBRARY_NATIVE,
    LIBRARY_JIT,
    LIBRARY_PARTIAL,
    LIBRARY_MISSING,
    LIBRARY_UNKNOWN,
};

/* "native", "jit" and so on; NULL for a number that is no state. */
const char *library_state_name(enum library_state state);

struct library_verdict {
    enum library_state state; /* for a multi-architecture library, the state of its baseline modules */
    enum cause cause;
    struct module example;  /* a module that shows the cause, or else a typical one */
    size_t modules_missing; /* modules that cannot load and are not known to be free of kernels */
    size_t modules_other;   /* the other modules that may hold kernels */
    struct strings missing; /* the kernels of the missing modules, if the budget allowed listing them */
    bool missing_complete;
    bool missing_only_specific; /* every missing module has only `a` or `f` targets, so it is missing on purpose */
    const char *error;          /* what could not be read, and where; or NULL */
};

/* Judges the ELF file in `source` from the entry headers in its standard sections. False when memory ran out.
 *
 * Images are decompressed to name the kernels that lack one only if all of them fit within *budget bytes, which is then
 * reduced. Apart from that, a few small images are read to tell whether they hold kernels at all. */
bool judge_library(struct arena *arena, const struct source *source, const char *path, const struct target *target,
                   uint64_t *budget, struct library_verdict *verdict);

/* The same for modules that have been read already, and may be judged again for another target. `source` is NULL if
 * their bytes are no longer available. A merged inventory is judged as one module. The verdict points into the
 * inventory. */
bool judge_inventory(struct arena *arena, const struct source *source, struct inventory *inventory, bool multi_arch,
                     const struct target *target, uint64_t *budget, struct library_verdict *verdict);

/* Sets *found unless every module is known to be free of kernels. False when memory ran out. */
bool inventory_find_kernels(struct arena *arena, const struct source *source, struct inventory *inventory, bool *found);

/* A module with a larger image than this is assumed to hold kernels, and is not read. The largest real image without
 * kernels has 223 KiB. */
enum {
    LARGEST_WITHOUT_KERNELS = 256 * 1024
};

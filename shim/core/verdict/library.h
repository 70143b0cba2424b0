/* Works out the verdict on a whole library from the verdicts on its modules. */
#pragma once

#include "verdict/multi_arch.h"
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
    enum library_state state; /* for a multi-architecture library, the state of its main modules */
    enum cause cause;
    bool multi_arch;
    struct module example;  /* a module that shows the cause, or else a typical one */
    size_t modules_missing; /* modules that cannot load and are not known to be free of kernels */
    size_t modules_other;   /* the other modules that may hold kernels */
    uint64_t bytes;         /* of all those modules, counting one image of each */
    uint64_t bytes_for_gpu; /* of those with an image for the GPU, whether or not the driver can use it */
    struct strings missing; /* the kernels of the missing modules, if the budget allowed listing them */
    bool missing_complete;
    bool main_missing;   /* it is missing, or so little of it loads that it cannot be said to run */
    bool only_specific;  /* all that is missing has only `a` or `f` targets */
    bool for_other_gpus; /* all that is missing is for newer GPUs, or ends at an `a` or `f` target */
    const char *error;   /* what could not be read, and where; or NULL */
};

/* Whether kernels that the library is meant to have on this GPU cannot load. */
bool library_has_fault(const struct library_verdict *verdict);

/* The state for a finding. A library of which almost nothing loads counts as missing. */
enum library_state library_overall_state(const struct library_verdict *verdict);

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

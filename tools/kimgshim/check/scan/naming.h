/* Names the kernels that a file lacks on the user's GPUs, while its bytes are still there. No verdict depends on it. */
#pragma once

#include "image/kernel_names.h"
#include "kimgshim/gpus/gpus.h"

enum naming_effort {
    NAME_NOTHING = 0,
    NAME_IF_CHEAP,
    NAME_FOR_COUNTS, /* also in a large file, unless its gaps look deliberate */
    NAME_ALL,
};

struct naming {
    enum naming_effort effort;
    const struct hardware *hardware;
    bool file_is_named; /* the user gave this very file */
    uint64_t budget;    /* the most bytes to decompress; it is reduced */
};

/* How many names of a list are kept. */
static inline size_t names_kept(enum naming_effort effort)
{
    return effort == NAME_ALL ? SIZE_MAX : 3;
}

void name_missing_kernels(struct arena *arena, const struct source *source, const struct inventory *inventory,
                          const struct summary *summary, const char *path, struct naming *naming);

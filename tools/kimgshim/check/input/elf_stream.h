/* Reads a host ELF file of any size from a stream. */
#pragma once

#include "kimgshim/check/open_budget.h"
#include "kimgshim/check/scan/compiler.h"

/* What one host ELF file holds. Starts as {0}. */
struct elf_contents {
    struct inventory standard; /* as inventory_read fills it */
    struct inventory embedded; /* the fatbins and bare images in data sections */
    bool links_libtorch;
};

/* Opens the modules that `budget` allows. If `compiler` has a name, it is given the marks that the file holds. */
void elf_stream_read(struct arena *arena, const struct source *source, struct open_budget *budget,
                     struct compiler_scan *compiler, struct elf_contents *contents);

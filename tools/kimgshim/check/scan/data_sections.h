/* Searches an ELF file's data for device code that is in none of the standard sections. */
#pragma once

#include "image/inventory.h"
#include "kimgshim/check/scan/compiler.h"

struct data_code {
    struct inventory fatbins;
    struct inventory bare; /* cubins and PTX texts that are in no fatbin, each with its kernels */
};

/* If `compiler` has a name, it is given the marks that the data hold. */
struct data_code data_sections_search(struct arena *arena, const struct source *source, struct compiler_scan *compiler);

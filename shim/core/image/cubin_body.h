/* Reads the body of a kernel in a cubin. */
#pragma once

#include "image/body.h"
#include "image/elf.h"

struct cubin_kernel {
    const struct sections *sections;
    const struct symbols *symbols;
    uint32_t symbol;  /* its place in the symbol table */
    uint32_t section; /* the one that starts with its code, or SHN_UNDEF */
};

/* The function of a body_reader, whose context is a struct cubin_kernel. */
enum body cubin_read_body(void *context, bool whole);

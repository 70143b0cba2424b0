/* Facts about a host ELF file. */
#pragma once

#include "base/arena.h"
#include "base/source.h"

struct elf_identity {
    const char *build_id; /* hexadecimal, or NULL */
    struct strings needed;
    unsigned machine; /* EM_X86_64 and the like */
    bool has_interpreter;
};

/* False if the source is not a 64-bit little-endian ELF file that we can read. */
bool elf_identify(struct arena *arena, const struct source *source, struct elf_identity *identity);

/* The name of the function that starts at this link-time address, from the full symbol table; or NULL. */
const char *elf_function_at(struct arena *arena, const struct source *source, uint64_t address);

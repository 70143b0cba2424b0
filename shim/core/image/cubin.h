/* A cubin: an ELF file of machine code for one architecture. */
#pragma once

#include "image/module.h"

#include <elf.h>

/* Whether these first bytes of a file are a cubin's. */
bool is_cubin(const void *bytes, size_t size);

/* The architecture that a cubin's header names. */
unsigned cubin_sm(const Elf64_Ehdr *header);

/* The toolkit that a cubin's header names; 0 from ELF ABI 8 on, where it is in a note. */
unsigned cubin_header_toolkit(const Elf64_Ehdr *header);

/* The size of a cubin that has this many sections. */
uint64_t cubin_size(const Elf64_Ehdr *header, size_t section_count);

/* Describes the cubin that starts the source, and then visits its definitions unless `visitor` is NULL. */
bool cubin_read(const struct source *source, struct image *image, const struct definition_visitor *visitor,
                struct parse_error *error);

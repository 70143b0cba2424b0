/* Reads 64-bit little-endian ELF files: the sections and symbols of a host file or a cubin, and a host file's
 * identity. */
#pragma once

#include "base/arena.h"
#include "base/source.h"
#include "image/parse_error.h"

#include <elf.h>

struct sections {
    const struct source *source;
    Elf64_Ehdr header;
    Elf64_Shdr *table;
    size_t count;
    char *names;
    size_t names_size;
};

/* Whether these first bytes of a file are those of a 64-bit little-endian ELF file, the only kind that holds CUDA
 * code. */
bool is_elf64(const void *bytes, size_t size);

/* Reads the section table, which may be empty. Call sections_close whatever the result. */
bool sections_open(struct sections *sections, const struct source *source, struct parse_error *error);
void sections_close(struct sections *sections);

/* "" if the section has no readable name. */
const char *section_name(const struct sections *sections, const Elf64_Shdr *section);

/* The first section of that name, or NULL. */
const Elf64_Shdr *section_named(const struct sections *sections, const char *name);

/* False, after setting `error`, if the section reaches beyond the file. */
bool section_is_whole(const struct sections *sections, const Elf64_Shdr *section, struct parse_error *error);

/* The full symbol table, read a batch at a time. */
struct symbols {
    struct source table, names;
    uint64_t next;
    size_t batch_index, batch_count;
    Elf64_Sym *batch;
};

/* A file without a table has no symbols. Call symbols_close whatever the result. */
bool symbols_open(struct symbols *symbols, const struct sections *sections, struct parse_error *error);
void symbols_close(struct symbols *symbols);

/* Valid until the next call. NULL at the end, and after setting `error`. */
const Elf64_Sym *symbols_next(struct symbols *symbols, struct parse_error *error);

/* The NUL-terminated string at `offset`, for the caller to free; NULL after setting `error`. */
char *string_at(struct window *strings, uint64_t offset, struct parse_error *error);

struct elf_identity {
    const char *build_id;    /* hexadecimal, or NULL */
    unsigned machine;        /* EM_X86_64 and the like */
    const char *interpreter; /* the dynamic loader of a program, or NULL */
};

/* False if the source is not a 64-bit little-endian ELF file that we can read. */
bool elf_identify(struct arena *arena, const struct source *source, struct elf_identity *identity);

/* From the dynamic segment. */
struct elf_links {
    const char *soname; /* or NULL */
    struct strings needed;
};

/* Empty if the file has no dynamic segment that can be read. */
struct elf_links elf_read_links(struct arena *arena, const struct source *source);

/* Whether the file needs one of PyTorch's libraries. */
bool links_libtorch(const struct elf_links *links);

/* The name of the function that starts at this link-time address, from the full symbol table; or NULL. */
const char *elf_function_at(struct arena *arena, const struct source *source, uint64_t address);

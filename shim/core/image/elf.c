#include "image/elf.h"

#include "image/sections.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each is far above real files, and bounds the work on a damaged one. */
enum {
    BUILD_ID_LIMIT = 64,
    NOTE_SEGMENT_LIMIT = 64 * 1024,
    DYNAMIC_SEGMENT_LIMIT = 64 * 1024,
    SEGMENT_LIMIT = 256,
};

struct segments {
    const Elf64_Phdr *table;
    size_t count;
};

static bool copy_record(struct window *window, uint64_t offset, void *record, size_t size)
{
    const unsigned char *bytes = window_at(window, offset, size);
    if (bytes)
        memcpy(record, bytes, size);
    return bytes != NULL;
}

/* NULL if it cannot be read. */
static const char *keep_string(struct arena *arena, struct window *strings, uint64_t offset)
{
    struct fault fault = {0};
    char *string = string_at(strings, offset, &fault);
    const char *copy = arena_strdup(arena, string);
    arena->exhausted |= fault.kind == FAULT_NO_MEMORY;
    free(string);
    return copy;
}

static const char *hexadecimal(struct arena *arena, const unsigned char *bytes, size_t size)
{
    char *digits = arena_alloc(arena, 2 * size + 1, 1);
    for (size_t i = 0; digits && i < size; i++)
        snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
    return digits;
}

static const char *find_build_id(struct arena *arena, const struct source *source, const Elf64_Phdr *segment)
{
    struct source notes = source_slice(source, segment->p_offset, segment->p_filesz);
    struct window window = {.source = &notes};
    uint64_t mask = segment->p_align == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (uint64_t at = 0; at < NOTE_SEGMENT_LIMIT && copy_record(&window, at, &note, sizeof note);) {
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && note.n_descsz > 0 &&
            note.n_descsz <= BUILD_ID_LIMIT) {
            const unsigned char *name = window_at(&window, at + sizeof note, sizeof "GNU" + note.n_descsz);
            if (name && memcmp(name, "GNU", sizeof "GNU") == 0)
                return hexadecimal(arena, name + sizeof "GNU", note.n_descsz);
        }
        uint64_t descriptor = (at + sizeof note + note.n_namesz + mask) & ~mask;
        at = (descriptor + note.n_descsz + mask) & ~mask;
    }
    return NULL;
}

/* The file's bytes from a link-time address to the end of its segment; empty if none holds it. */
static struct source bytes_at_address(const struct source *source, const struct segments *segments, uint64_t address)
{
    for (size_t i = 0; i < segments->count; i++) {
        const Elf64_Phdr *segment = &segments->table[i];
        if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
            address - segment->p_vaddr < segment->p_filesz) {
            struct source loaded = source_slice(source, segment->p_offset, segment->p_filesz);
            return source_slice(&loaded, address - segment->p_vaddr, loaded.size);
        }
    }
    return source_slice(source, 0, 0);
}

static bool next_dynamic(struct window *window, uint64_t *at, Elf64_Dyn *entry)
{
    *at += sizeof *entry;
    return *at <= DYNAMIC_SEGMENT_LIMIT && copy_record(window, *at - sizeof *entry, entry, sizeof *entry) &&
           entry->d_tag != DT_NULL;
}

static void find_needed(struct arena *arena, const struct source *source, const struct segments *segments,
                        const Elf64_Phdr *segment, struct strings *needed)
{
    struct source dynamic = source_slice(source, segment->p_offset, segment->p_filesz);
    struct source names = source_slice(source, 0, 0);
    struct window entries = {.source = &dynamic}, strings = {.source = &names};
    Elf64_Dyn entry;
    for (uint64_t at = 0; next_dynamic(&entries, &at, &entry);)
        if (entry.d_tag == DT_STRTAB)
            names = bytes_at_address(source, segments, entry.d_un.d_ptr);
    for (uint64_t at = 0; next_dynamic(&entries, &at, &entry);) {
        if (entry.d_tag != DT_NEEDED)
            continue;
        struct fault fault = {0};
        char *name = string_at(&strings, entry.d_un.d_val, &fault);
        bool added = name && strlen(name) < FILENAME_MAX && strings_add(arena, needed, name);
        arena->exhausted |= fault.kind == FAULT_NO_MEMORY;
        free(name);
        if (!added)
            return;
    }
}

bool elf_identify(struct arena *arena, const struct source *source, struct elf_identity *identity)
{
    *identity = (struct elf_identity){0};
    Elf64_Ehdr header;
    if (!source_read(source, 0, &header, sizeof header) || !is_elf64(&header, sizeof header))
        return false;
    identity->machine = header.e_machine;
    if (header.e_phnum == 0)
        return true;
    if (header.e_phentsize != sizeof(Elf64_Phdr) || header.e_phnum > SEGMENT_LIMIT)
        return false;
    Elf64_Phdr *table = arena_alloc(arena, header.e_phnum, sizeof *table);
    if (!table || !source_read(source, header.e_phoff, table, header.e_phnum * sizeof *table))
        return false;

    struct segments segments = {table, header.e_phnum};
    const Elf64_Phdr *dynamic = NULL;
    for (size_t i = 0; i < segments.count; i++) {
        if (table[i].p_type == PT_INTERP)
            identity->has_interpreter = true;
        else if (table[i].p_type == PT_NOTE && !identity->build_id)
            identity->build_id = find_build_id(arena, source, &table[i]);
        else if (table[i].p_type == PT_DYNAMIC)
            dynamic = &table[i];
    }
    if (dynamic)
        find_needed(arena, source, &segments, dynamic, &identity->needed);
    return true;
}

const char *elf_function_at(struct arena *arena, const struct source *source, uint64_t address)
{
    struct fault fault = {0};
    struct sections sections;
    struct symbols symbols = {0};
    const char *name = NULL;
    if (sections_open(&sections, source, &fault) && symbols_open(&symbols, &sections, &fault)) {
        struct window strings = {.source = &symbols.names};
        const Elf64_Sym *symbol = symbols_next(&symbols, &fault);
        while (symbol && (symbol->st_value != address || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
                          symbol->st_shndx == SHN_UNDEF || symbol->st_name == 0))
            symbol = symbols_next(&symbols, &fault);
        if (symbol)
            name = keep_string(arena, &strings, symbol->st_name);
    }
    arena->exhausted |= fault.kind == FAULT_NO_MEMORY;
    symbols_close(&symbols);
    sections_close(&sections);
    return name;
}

#include "image/elf.h"

#include "base/text.h"
#include "base/util.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SECTION_TABLE_LIMIT = 64 << 20, /* bytes of the table, and of its names: a million sections */
    STRING_LIMIT = 1 << 20,         /* real mangled names reach a few thousand bytes */
    SYMBOLS_PER_BATCH = 1024,
};

bool is_elf64(const void *bytes, size_t size)
{
    const unsigned char *ident = bytes;
    return size > EI_DATA && memcmp(ident, ELFMAG, SELFMAG) == 0 && ident[EI_CLASS] == ELFCLASS64 &&
           ident[EI_DATA] == ELFDATA2LSB;
}

static bool set_cut_short(struct parse_error *error, const struct source *source, const char *what, uint64_t offset,
                          uint64_t size)
{
    if (source->size == SOURCE_SIZE_UNKNOWN || source_holds(source, offset, size))
        return parse_error_set(error, PARSE_CORRUPT, "%s at 0x%" PRIx64 " cannot be read", what, offset);
    return parse_error_set(error, PARSE_CORRUPT,
                           "%s at 0x%" PRIx64 " claims %" PRIu64 " bytes, but the file ends at 0x%" PRIx64, what,
                           offset, size, source->size);
}

/* Returns a copy of the table with a NUL added, for the caller to free. */
static void *read_table(const struct source *source, const char *what, uint64_t offset, uint64_t size,
                        struct parse_error *error)
{
    if (!source_holds(source, offset, size)) {
        set_cut_short(error, source, what, offset, size);
        return NULL;
    }
    if (size > SECTION_TABLE_LIMIT) {
        parse_error_set(error, PARSE_UNSUPPORTED, "%s at 0x%" PRIx64 " has %" PRIu64 " bytes, over the limit of %d MiB",
                        what, offset, size, SECTION_TABLE_LIMIT >> 20);
        return NULL;
    }
    char *table = malloc(size + 1);
    if (!table) {
        parse_error_no_memory(error);
        return NULL;
    }
    if (!source_read(source, offset, table, size)) {
        free(table);
        set_cut_short(error, source, what, offset, size);
        return NULL;
    }
    table[size] = '\0';
    return table;
}

static bool read_names(struct sections *sections, struct parse_error *error)
{
    size_t index = sections->header.e_shstrndx == SHN_XINDEX ? sections->table[0].sh_link : sections->header.e_shstrndx;
    if (index == SHN_UNDEF)
        return true;
    if (index >= sections->count)
        return parse_error_set(error, PARSE_CORRUPT, "ELF header puts the section names in section %zu of %zu", index,
                               sections->count);
    const Elf64_Shdr *names = &sections->table[index];
    sections->names = read_table(sections->source, "ELF section name table", names->sh_offset, names->sh_size, error);
    sections->names_size = sections->names ? names->sh_size : 0;
    return sections->names != NULL;
}

bool sections_open(struct sections *sections, const struct source *source, struct parse_error *error)
{
    *sections = (struct sections){.source = source};
    Elf64_Ehdr *header = &sections->header;
    if (!source_read(source, 0, header, sizeof *header))
        return set_cut_short(error, source, "ELF header", 0, sizeof *header);
    if (!is_elf64(header, sizeof *header))
        return parse_error_set(error, PARSE_CORRUPT, "no 64-bit little-endian ELF header");
    if (header->e_shoff == 0)
        return true;
    if (header->e_shentsize != sizeof(Elf64_Shdr))
        return parse_error_set(error, PARSE_CORRUPT, "ELF header gives section headers of %u bytes, not %zu",
                               header->e_shentsize, sizeof(Elf64_Shdr));

    uint64_t count = header->e_shnum;
    if (count == 0) { /* the count is too large for the header, so the first section holds it */
        Elf64_Shdr first;
        if (!source_read(source, header->e_shoff, &first, sizeof first))
            return set_cut_short(error, source, "ELF section table", header->e_shoff, sizeof first);
        count = first.sh_size < UINT32_MAX ? first.sh_size : UINT32_MAX;
    }
    if (count == 0)
        return true;
    sections->table = read_table(source, "ELF section table", header->e_shoff, count * sizeof(Elf64_Shdr), error);
    if (!sections->table)
        return false;
    sections->count = count;
    return read_names(sections, error);
}

void sections_close(struct sections *sections)
{
    free(sections->table);
    free(sections->names);
    *sections = (struct sections){0};
}

const char *section_name(const struct sections *sections, const Elf64_Shdr *section)
{
    return section->sh_name < sections->names_size ? sections->names + section->sh_name : "";
}

const Elf64_Shdr *section_named(const struct sections *sections, const char *name)
{
    for (size_t i = 0; i < sections->count; i++)
        if (strcmp(section_name(sections, &sections->table[i]), name) == 0)
            return &sections->table[i];
    return NULL;
}

bool section_is_whole(const struct sections *sections, const Elf64_Shdr *section, struct parse_error *error)
{
    if (source_holds(sections->source, section->sh_offset, section->sh_size))
        return true;
    char what[48];
    snprintf(what, sizeof what, "ELF section %s", section_name(sections, section));
    return set_cut_short(error, sections->source, what, section->sh_offset, section->sh_size);
}

bool symbols_open(struct symbols *symbols, const struct sections *sections, struct parse_error *error)
{
    *symbols = (struct symbols){0};
    const Elf64_Shdr *table = NULL;
    for (size_t i = 0; i < sections->count && !table; i++)
        if (sections->table[i].sh_type == SHT_SYMTAB)
            table = &sections->table[i];
    if (!table)
        return true;
    if (!section_is_whole(sections, table, error))
        return false;
    if (table->sh_link >= sections->count)
        return parse_error_set(error, PARSE_CORRUPT, "ELF symbol table puts its names in section %u of %zu",
                               table->sh_link, sections->count);
    symbols->batch = calloc(SYMBOLS_PER_BATCH, sizeof *symbols->batch);
    if (!symbols->batch)
        return parse_error_no_memory(error);
    const Elf64_Shdr *names = &sections->table[table->sh_link];
    symbols->table = source_slice(sections->source, table->sh_offset, table->sh_size);
    symbols->names = source_slice(sections->source, names->sh_offset, names->sh_size);
    return true;
}

void symbols_close(struct symbols *symbols)
{
    free(symbols->batch);
    *symbols = (struct symbols){0};
}

const Elf64_Sym *symbols_next(struct symbols *symbols, struct parse_error *error)
{
    if (symbols->batch_index == symbols->batch_count) {
        uint64_t left = (symbols->table.size - symbols->next) / sizeof(Elf64_Sym);
        size_t count = left < SYMBOLS_PER_BATCH ? left : SYMBOLS_PER_BATCH;
        if (count == 0)
            return NULL;
        if (!source_read(&symbols->table, symbols->next, symbols->batch, count * sizeof(Elf64_Sym))) {
            parse_error_set(error, PARSE_CORRUPT, "ELF symbol table is cut short");
            return NULL;
        }
        symbols->next += count * sizeof(Elf64_Sym);
        symbols->batch_index = 0;
        symbols->batch_count = count;
    }
    return &symbols->batch[symbols->batch_index++];
}

char *string_at(struct window *strings, uint64_t offset, struct parse_error *error)
{
    struct text string = {0};
    for (uint64_t at = offset; at - offset < STRING_LIMIT;) {
        const char *bytes = (const char *)window_at(strings, at, 1);
        if (!bytes)
            break;
        size_t available = strings->length - (at - strings->offset);
        size_t length = strnlen(bytes, available);
        text_add_bytes(&string, bytes, length < available ? length + 1 : length);
        if (string.failed) {
            text_free(&string);
            parse_error_no_memory(error);
            return NULL;
        }
        if (length < available)
            return string.data;
        at += length;
    }
    text_free(&string);
    parse_error_set(error, PARSE_CORRUPT, "name at 0x%" PRIx64 " of an ELF string table has no end", offset);
    return NULL;
}

/* These limits are far above those of real files. They bound the work on a corrupt file. */
enum {
    BUILD_ID_LIMIT = 64,
    SEGMENT_LIMIT = 256,
    DYNAMIC_SEGMENT_LIMIT = 64 * 1024,
    NOTE_SEGMENT_LIMIT = 64 * 1024,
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

/* The string table that the dynamic entries refer to; empty if they name none. */
static struct source dynamic_names(const struct source *source, const struct segments *segments, struct window *entries)
{
    struct source names = source_slice(source, 0, 0);
    Elf64_Dyn entry;
    for (uint64_t at = 0; next_dynamic(entries, &at, &entry);)
        if (entry.d_tag == DT_STRTAB)
            names = bytes_at_address(source, segments, entry.d_un.d_ptr);
    return names;
}

/* The table may be empty. */
static bool read_segments(struct arena *arena, const struct source *source, Elf64_Ehdr *header,
                          struct segments *segments)
{
    *segments = (struct segments){0};
    if (!source_read(source, 0, header, sizeof *header) || !is_elf64(header, sizeof *header))
        return false;
    if (header->e_phnum == 0)
        return true;
    if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > SEGMENT_LIMIT)
        return false;
    Elf64_Phdr *table = arena_alloc(arena, header->e_phnum, sizeof *table);
    if (!table || !source_read(source, header->e_phoff, table, header->e_phnum * sizeof *table))
        return false;
    *segments = (struct segments){table, header->e_phnum};
    return true;
}

struct elf_links elf_read_links(struct arena *arena, const struct source *source)
{
    struct elf_links links = {0};
    Elf64_Ehdr header;
    struct segments segments;
    struct source dynamic = source_slice(source, 0, 0);
    struct arena scratch = {0};
    read_segments(&scratch, source, &header, &segments);
    for (size_t i = 0; i < segments.count; i++)
        if (segments.table[i].p_type == PT_DYNAMIC)
            dynamic = source_slice(source, segments.table[i].p_offset, segments.table[i].p_filesz);
    struct window entries = {.source = &dynamic};
    struct source names = dynamic_names(source, &segments, &entries);
    Elf64_Dyn entry;
    for (uint64_t at = 0; next_dynamic(&entries, &at, &entry);) {
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME)
            continue;
        char name[NAME_MAX + 1] = {0};
        source_read_some(&names, entry.d_un.d_val, name, NAME_MAX);
        if (entry.d_tag == DT_NEEDED)
            strings_add(arena, &links.needed, name);
        else
            links.soname = arena_strdup(arena, name);
    }
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return links;
}

bool links_libtorch(const struct elf_links *links)
{
    for (size_t i = 0; i < links->needed.count; i++)
        if (starts_with(links->needed.items[i], "libtorch") || starts_with(links->needed.items[i], "libc10"))
            return true;
    return false;
}

static const char *read_interpreter(struct arena *arena, const struct source *source, const Elf64_Phdr *segment)
{
    char path[PATH_MAX];
    size_t length = source_read_some(source, segment->p_offset, path,
                                     segment->p_filesz < sizeof path ? segment->p_filesz : sizeof path);
    return arena_strndup(arena, path, length);
}

bool elf_identify(struct arena *arena, const struct source *source, struct elf_identity *identity)
{
    *identity = (struct elf_identity){0};
    Elf64_Ehdr header;
    struct segments segments;
    if (!read_segments(arena, source, &header, &segments))
        return false;
    identity->machine = header.e_machine;

    const Elf64_Phdr *table = segments.table;
    for (size_t i = 0; i < segments.count; i++) {
        if (table[i].p_type == PT_INTERP)
            identity->interpreter = read_interpreter(arena, source, &table[i]);
        else if (table[i].p_type == PT_NOTE && !identity->build_id)
            identity->build_id = find_build_id(arena, source, &table[i]);
    }
    return true;
}

const char *elf_function_at(struct arena *arena, const struct source *source, uint64_t address)
{
    struct parse_error error = {0};
    struct sections sections;
    struct symbols symbols = {0};
    const char *name = NULL;
    if (sections_open(&sections, source, &error) && symbols_open(&symbols, &sections, &error)) {
        struct window strings = {.source = &symbols.names};
        const Elf64_Sym *symbol = symbols_next(&symbols, &error);
        while (symbol && (symbol->st_value != address || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
                          symbol->st_shndx == SHN_UNDEF || symbol->st_name == 0))
            symbol = symbols_next(&symbols, &error);
        char *string = symbol ? string_at(&strings, symbol->st_name, &error) : NULL;
        name = arena_strdup(arena, string);
        free(string);
    }
    arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    symbols_close(&symbols);
    sections_close(&sections);
    return name;
}

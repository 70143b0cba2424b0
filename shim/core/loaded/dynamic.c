#include "loaded/dynamic.h"

#include <stddef.h>

enum {
    VERSION_HIDDEN = 0x8000
};

/* Bytes that are no longer mapped read as zeros, and every loop below ends at a zero. */
static const void *copy_of(struct window *window, const void *address, size_t size)
{
    static const unsigned char zeros[sizeof(ElfW(Sym))];
    const void *bytes = window_at(window, (uintptr_t)address, size);
    return bytes ? bytes : zeros;
}

/* The value at `pointer`, which points into the object. */
#define READ(object, pointer)                                                                                         \
    ((object).window ? ((const struct __attribute__((packed, may_alias)) { __typeof__(*(pointer)) value; } *)copy_of( \
                            (object).window, pointer, sizeof *(pointer)))                                             \
                           ->value                                                                                    \
                     : *(pointer))

/* `stored` points into the object, and `wanted` does not. */
static bool equal(struct dynamic object, const char *stored, const char *wanted)
{
    while (*wanted && READ(object, stored) == *wanted)
        stored++, wanted++;
    return READ(object, stored) == *wanted;
}

static struct short_name name_at(struct dynamic object, const char *stored)
{
    struct short_name name;
    size_t length = 0;
    for (; stored && length < sizeof name.text - 1 && READ(object, stored + length); length++)
        name.text[length] = READ(object, stored + length);
    name.text[length] = '\0';
    return name;
}

static uintptr_t number(struct dynamic object, ElfW(Sxword) tag)
{
    ElfW(Sxword) found;
    for (const ElfW(Dyn) *entry = object.entries; entry && (found = READ(object, &entry->d_tag)) != DT_NULL; entry++)
        if (found == tag)
            return READ(object, &entry->d_un.d_val);
    return 0;
}

/* glibc adds the bias to some dynamic entries in place and musl to none, so it is added here only where it is
 * absent. */
static const void *table(struct dynamic object, ElfW(Sxword) tag)
{
    uintptr_t address = number(object, tag);
    return (const void *)(address && address < object.bias ? address + object.bias : address);
}

static const char *string_at(struct dynamic object, size_t offset)
{
    return (const char *)table(object, DT_STRTAB) + offset;
}

static const ElfW(Sym) * symbol_at(struct dynamic object, size_t index)
{
    return (const ElfW(Sym) *)table(object, DT_SYMTAB) + index;
}

static unsigned version_index(struct dynamic object, size_t symbol)
{
    const ElfW(Versym) *versions = table(object, DT_VERSYM);
    return versions ? READ(object, versions + symbol) : VER_NDX_GLOBAL;
}

static bool defines_at(struct dynamic object, size_t index, const char *name)
{
    const ElfW(Sym) *stored = symbol_at(object, index), symbol = READ(object, stored);
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) <= STT_FUNC &&
           !(version_index(object, index) & VERSION_HIDDEN) && equal(object, string_at(object, symbol.st_name), name);
}

struct gnu_hash_header {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
};

struct gnu_hash {
    struct gnu_hash_header header;
    const ElfW(Addr) * filter;
    const uint32_t *buckets, *chain; /* chain[0] is for header.first_symbol */
};

static struct gnu_hash gnu_hash_at(struct dynamic object, const struct gnu_hash_header *header)
{
    struct gnu_hash hash = {.header = READ(object, header), .filter = (const void *)(header + 1)};
    hash.buckets = (const uint32_t *)(hash.filter + hash.header.filter_words);
    hash.chain = hash.buckets + hash.header.bucket_count;
    return hash;
}

static size_t find_by_gnu_hash(struct dynamic object, struct gnu_hash hash, const char *name)
{
    uint32_t code = 5381;
    for (const char *c = name; *c; c++)
        code = code * 33 + (unsigned char)*c;
    if (!hash.header.bucket_count || !hash.header.filter_words ||
        !(READ(object, hash.filter + (code / 64) % hash.header.filter_words) >> (code % 64) & 1))
        return 0;
    for (size_t index = READ(object, hash.buckets + code % hash.header.bucket_count); index; index++) {
        uint32_t link = READ(object, hash.chain + (index - hash.header.first_symbol));
        if ((link | 1) == (code | 1) && defines_at(object, index, name))
            return index;
        if (link & 1 || !link)
            break;
    }
    return 0;
}

static size_t find_by_sysv_hash(struct dynamic object, const uint32_t *hash, const char *name)
{
    uint32_t code = 0, bucket_count = READ(object, hash), steps_left = READ(object, hash + 1);
    for (const char *c = name; *c; c++) {
        code = (code << 4) + (unsigned char)*c;
        code = (code ^ (code & 0xf0000000) >> 24) & 0x0fffffff;
    }
    const uint32_t *buckets = hash + 2, *chain = buckets + bucket_count;
    size_t index = bucket_count ? READ(object, buckets + code % bucket_count) : 0;
    while (index && !defines_at(object, index, name))
        index = steps_left-- ? READ(object, chain + index) : 0;
    return index;
}

static size_t find_definition(struct dynamic object, const char *name)
{
    const void *hash = table(object, DT_GNU_HASH);
    if (hash)
        return find_by_gnu_hash(object, gnu_hash_at(object, hash), name);
    hash = table(object, DT_HASH);
    return hash ? find_by_sysv_hash(object, hash, name) : 0;
}

void *dynamic_symbol(struct dynamic object, const char *name)
{
    size_t index = find_definition(object, name);
    const ElfW(Sym) *symbol = index ? symbol_at(object, index) : NULL;
    return symbol ? (void *)(object.bias + READ(object, &symbol->st_value)) : NULL;
}

struct short_name dynamic_soname(struct dynamic object)
{
    size_t offset = number(object, DT_SONAME);
    return name_at(object, offset ? string_at(object, offset) : NULL);
}

static const void *advance(const void *record, size_t bytes)
{
    return bytes ? (const char *)record + bytes : NULL;
}

struct short_name dynamic_version_of(struct dynamic object, const char *name)
{
    unsigned index = version_index(object, find_definition(object, name));
    for (const ElfW(Verdef) *stored = table(object, DT_VERDEF); stored;) {
        ElfW(Verdef) version = READ(object, stored);
        const ElfW(Verdaux) *names = advance(stored, version.vd_aux);
        if (version.vd_ndx == index && !(version.vd_flags & VER_FLG_BASE) && names)
            return name_at(object, string_at(object, READ(object, &names->vda_name)));
        stored = advance(stored, version.vd_next);
    }
    return name_at(object, NULL);
}

/* The functions from here on read the object directly. */

static size_t symbol_count(struct dynamic object)
{
    const struct gnu_hash_header *header = table(object, DT_GNU_HASH);
    if (!header) {
        const uint32_t *sysv = table(object, DT_HASH);
        return sysv ? sysv[1] : 0;
    }
    struct gnu_hash hash = gnu_hash_at(object, header);
    size_t last = 0;
    for (size_t i = 0; i < header->bucket_count; i++)
        if (hash.buckets[i] > last)
            last = hash.buckets[i];
    if (!last)
        return header->first_symbol;
    while (!(hash.chain[last - header->first_symbol] & 1))
        last++;
    return last + 1;
}

const char *dynamic_function_at(struct dynamic object, uintptr_t address)
{
    const ElfW(Sym) *symbols = symbol_at(object, 0);
    for (size_t i = 1, count = symbol_count(object); i < count; i++)
        if (address - object.bias - symbols[i].st_value < symbols[i].st_size && symbols[i].st_shndx != SHN_UNDEF &&
            ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC)
            return string_at(object, symbols[i].st_name);
    return NULL;
}

bool dynamic_needs(struct dynamic object, const char *soname)
{
    const char *strings = string_at(object, 0);
    for (const ElfW(Dyn) *entry = object.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && equal(object, strings + entry->d_un.d_val, soname))
            return true;
    return false;
}

struct short_name dynamic_version_wanted(struct dynamic object, const char *name)
{
    const ElfW(Sym) *symbols = symbol_at(object, 0);
    const char *strings = string_at(object, 0);
    /* The linker puts imports before the symbols of the GNU hash table, which can number a million. */
    const struct gnu_hash_header *header = table(object, DT_GNU_HASH);
    size_t count = header ? header->first_symbol : symbol_count(object);
    unsigned index = 0;
    for (size_t i = 1; i < count && !index; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && equal(object, strings + symbols[i].st_name, name))
            index = version_index(object, i);
    for (const ElfW(Verneed) *file = table(object, DT_VERNEED); file; file = advance(file, file->vn_next))
        for (const ElfW(Vernaux) *need = advance(file, file->vn_aux); need; need = advance(need, need->vna_next))
            if (need->vna_other == index)
                return name_at(object, strings + need->vna_name);
    return name_at(object, NULL);
}

static bool is_import(const ElfW(Rela) * relocation)
{
    unsigned type = ELF64_R_TYPE(relocation->r_info);
#ifdef __aarch64__
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#endif
}

static bool visit_relocations(struct dynamic object, const ElfW(Rela) * relocations, size_t first, size_t bytes,
                              const struct import_visitor *visitor)
{
    const ElfW(Sym) *symbols = symbol_at(object, 0);
    const char *strings = string_at(object, 0);
    for (size_t i = first; i < bytes / sizeof *relocations; i++) {
        if (!is_import(&relocations[i]))
            continue;
        uintptr_t target = *(const uintptr_t *)(object.bias + relocations[i].r_offset);
        if (target - visitor->own_start < visitor->own_end - visitor->own_start)
            continue;
        const char *name = strings + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        if (visitor->visit(name, (const void *)target, visitor->context))
            return true;
    }
    return false;
}

bool dynamic_visit_imports(struct dynamic object, const struct import_visitor *visitor)
{
    return visit_relocations(object, table(object, DT_JMPREL), 0, number(object, DT_PLTRELSZ), visitor) ||
           visit_relocations(object, table(object, DT_RELA), number(object, DT_RELACOUNT), number(object, DT_RELASZ),
                             visitor);
}

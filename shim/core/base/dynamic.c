#include "base/dynamic.h"

#include <stddef.h>

enum {
    VERSION_HIDDEN = 0x8000
};

static bool equal(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static uintptr_t number(struct dynamic object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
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
    return versions ? versions[symbol] : VER_NDX_GLOBAL;
}

static bool defines_at(struct dynamic object, size_t index, const char *name)
{
    const ElfW(Sym) *symbol = symbol_at(object, index);
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) <= STT_FUNC &&
           !(version_index(object, index) & VERSION_HIDDEN) && equal(string_at(object, symbol->st_name), name);
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];
};

static const uint32_t *gnu_buckets(const struct gnu_hash *hash)
{
    return (const uint32_t *)&hash->filter[hash->filter_words];
}

static uint32_t gnu_chain(const struct gnu_hash *hash, size_t symbol)
{
    return gnu_buckets(hash)[hash->bucket_count + symbol - hash->first_symbol];
}

static size_t find_by_gnu_hash(struct dynamic object, const struct gnu_hash *hash, const char *name)
{
    uint32_t code = 5381;
    for (const char *c = name; *c; c++)
        code = code * 33 + (unsigned char)*c;
    if (!hash->bucket_count || !(hash->filter[(code / 64) % hash->filter_words] >> (code % 64) & 1))
        return 0;
    for (size_t index = gnu_buckets(hash)[code % hash->bucket_count]; index; index++) {
        if ((gnu_chain(hash, index) | 1) == (code | 1) && defines_at(object, index, name))
            return index;
        if (gnu_chain(hash, index) & 1)
            break;
    }
    return 0;
}

static size_t find_by_sysv_hash(struct dynamic object, const uint32_t *hash, const char *name)
{
    uint32_t code = 0;
    for (const char *c = name; *c; c++) {
        code = (code << 4) + (unsigned char)*c;
        code = (code ^ (code & 0xf0000000) >> 24) & 0x0fffffff;
    }
    const uint32_t *buckets = hash + 2, *chain = buckets + hash[0];
    size_t index = hash[0] ? buckets[code % hash[0]] : 0;
    while (index && !defines_at(object, index, name))
        index = chain[index];
    return index;
}

static size_t find_definition(struct dynamic object, const char *name)
{
    const void *hash = table(object, DT_GNU_HASH);
    if (hash)
        return find_by_gnu_hash(object, hash, name);
    hash = table(object, DT_HASH);
    return hash ? find_by_sysv_hash(object, hash, name) : 0;
}

static size_t symbol_count(struct dynamic object)
{
    const struct gnu_hash *hash = table(object, DT_GNU_HASH);
    if (!hash) {
        const uint32_t *sysv = table(object, DT_HASH);
        return sysv ? sysv[1] : 0;
    }
    size_t last = 0;
    for (size_t i = 0; i < hash->bucket_count; i++)
        if (gnu_buckets(hash)[i] > last)
            last = gnu_buckets(hash)[i];
    if (!last)
        return hash->first_symbol;
    while (!(gnu_chain(hash, last) & 1))
        last++;
    return last + 1;
}

void *dynamic_symbol(struct dynamic object, const char *name)
{
    size_t index = find_definition(object, name);
    return index ? (void *)(object.bias + symbol_at(object, index)->st_value) : NULL;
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

const char *dynamic_soname(struct dynamic object)
{
    size_t offset = number(object, DT_SONAME);
    return offset ? string_at(object, offset) : "";
}

bool dynamic_needs(struct dynamic object, const char *soname)
{
    for (const ElfW(Dyn) *entry = object.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && equal(string_at(object, entry->d_un.d_val), soname))
            return true;
    return false;
}

static const void *advance(const void *record, size_t bytes)
{
    return bytes ? (const char *)record + bytes : NULL;
}

const char *dynamic_version_of(struct dynamic object, const char *name)
{
    unsigned index = version_index(object, find_definition(object, name));
    for (const ElfW(Verdef) *version = table(object, DT_VERDEF); version; version = advance(version, version->vd_next))
        if (version->vd_ndx == index && !(version->vd_flags & VER_FLG_BASE))
            return string_at(object, ((const ElfW(Verdaux) *)((const char *)version + version->vd_aux))->vda_name);
    return NULL;
}

static const char *version_wanted(struct dynamic object, const char *name)
{
    const ElfW(Sym) *symbols = symbol_at(object, 0);
    unsigned index = 0;
    for (size_t i = 1, count = symbol_count(object); i < count && !index; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && equal(string_at(object, symbols[i].st_name), name))
            index = version_index(object, i);
    for (const ElfW(Verneed) *file = table(object, DT_VERNEED); file; file = advance(file, file->vn_next))
        for (const ElfW(Vernaux) *need = advance(file, file->vn_aux); need; need = advance(need, need->vna_next))
            if (need->vna_other == index)
                return string_at(object, need->vna_name);
    return NULL;
}

bool dynamic_versions_agree(struct dynamic importer, struct dynamic definer, const char *name)
{
    const char *defined = dynamic_version_of(definer, name);
    const char *wanted = defined ? version_wanted(importer, name) : NULL;
    return !wanted || equal(wanted, defined);
}

static bool any_slot_within(struct dynamic object, ElfW(Sxword) tag, size_t bytes, uintptr_t start, uintptr_t end)
{
    const ElfW(Rela) *relocations = table(object, tag);
    for (size_t i = 0; i < bytes / sizeof *relocations; i++) {
        unsigned type = ELF64_R_TYPE(relocations[i].r_info);
#ifdef __aarch64__
        bool is_import = type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
        bool is_import = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#endif
        if (is_import && *(const uintptr_t *)(object.bias + relocations[i].r_offset) - start < end - start)
            return true;
    }
    return false;
}

bool dynamic_bound_into(struct dynamic object, uintptr_t start, uintptr_t end)
{
    return any_slot_within(object, DT_JMPREL, number(object, DT_PLTRELSZ), start, end) ||
           any_slot_within(object, DT_RELA, number(object, DT_RELASZ), start, end);
}

#include "image/cubin.h"

#include "base/version.h"
#include "image/bytes.h"
#include "image/cubin_body.h"
#include "image/elf.h"

#include <stdlib.h>
#include <string.h>

enum {
    MACHINE_CUDA = 190,
    SYMBOL_IS_KERNEL = 0x10,        /* in st_other */
    SYMBOL_IS_MANAGED = 0x04,       /* in st_other */
    SYMBOL_TYPE_DEVICE_OBJECT = 13, /* a variable in relocatable code */

    /* The layout of e_flags depends only on the ABI version, not on the architecture or toolkit. */
    ABI_BEFORE_BLACKWELL = 7,
    ABI_LATEST = 8,
    ABI_7_ARCH_SPECIFIC = 0x800, /* below sm_90 the bit means something else */
    ABI_8_ARCH_SPECIFIC = 0x8,   /* set by CUDA 12; CUDA 13 records it in .nv.compat */

    COMPAT_RECORD_SIZE = 4, /* u8 format, u8 attribute, u16 value */
    COMPAT_FORMAT_WITH_DATA = 4,
    COMPAT_ARCH_SPECIFIC = 9,
};

bool is_cubin(const void *bytes, size_t size)
{
    size_t machine = offsetof(Elf64_Ehdr, e_machine);
    return size >= machine + 2 && is_elf64(bytes, size) && le16((const unsigned char *)bytes + machine) == MACHINE_CUDA;
}

/* Copies the start of a section, and returns how much of it there was. */
static size_t read_section(const struct sections *sections, const char *name, void *buffer, size_t size)
{
    const Elf64_Shdr *section = section_named(sections, name);
    if (!section)
        return 0;
    return source_read_some(sections->source, section->sh_offset, buffer,
                            section->sh_size < size ? section->sh_size : size);
}

static bool compat_is_arch_specific(const struct sections *sections)
{
    unsigned char records[256];
    size_t size = read_section(sections, ".nv.compat", records, sizeof records);
    for (size_t at = 0; at + COMPAT_RECORD_SIZE <= size; at += COMPAT_RECORD_SIZE) {
        if (records[at] == COMPAT_FORMAT_WITH_DATA)
            at += le16(records + at + 2);
        else if (records[at + 1] == COMPAT_ARCH_SPECIFIC)
            return le16(records + at + 2) == 1;
    }
    return false;
}

/* From a note that holds "Cuda compilation tools, release 12.9, V12.9.86"; 0 if there is none. */
static unsigned toolkit_in_note(const struct sections *sections)
{
    static const char before_version[] = "release ";
    char note[512];
    size_t size = read_section(sections, ".note.nv.tkinfo", note, sizeof note - 1);
    note[size] = '\0';
    const char *found = memmem(note, size, before_version, strlen(before_version));
    if (!found)
        return 0;
    struct version version = parse_version(found + strlen(before_version), USUAL_DIGITS);
    return version.count >= 2 && version.parts[1] < 10 ? version.parts[0] * 10 + version.parts[1] : 0;
}

unsigned cubin_sm(const Elf64_Ehdr *header)
{
    return (header->e_ident[EI_ABIVERSION] <= ABI_BEFORE_BLACKWELL ? header->e_flags : header->e_flags >> 8) & 0xff;
}

unsigned cubin_header_toolkit(const Elf64_Ehdr *header)
{
    bool named = header->e_ident[EI_ABIVERSION] <= ABI_BEFORE_BLACKWELL && header->e_version > EV_CURRENT;
    return named && header->e_version < 1000 ? header->e_version : 0;
}

/* A cubin ends with its section table or its segment table. */
uint64_t cubin_size(const Elf64_Ehdr *header, size_t section_count)
{
    uint64_t sections_end = header->e_shoff + section_count * sizeof(Elf64_Shdr);
    uint64_t segments_end = header->e_phoff + (uint64_t)header->e_phnum * header->e_phentsize;
    return sections_end > segments_end ? sections_end : segments_end;
}

static bool describe(const struct sections *sections, struct image *image, struct parse_error *error)
{
    const Elf64_Ehdr *header = &sections->header;
    unsigned abi = header->e_ident[EI_ABIVERSION];
    if (!is_cubin(header, sizeof *header))
        return parse_error_set(error, PARSE_CORRUPT, "ELF file for machine %u, not for a GPU", header->e_machine);
    if (sections->count == 0)
        return parse_error_set(error, PARSE_CORRUPT, "cubin has no sections");
    if (abi > ABI_LATEST)
        return parse_error_set(error, PARSE_UNSUPPORTED, "cubin has ABI version %u; the latest known is %d", abi,
                               ABI_LATEST);

    uint64_t size = sections->source->size;
    if (size == SOURCE_SIZE_UNKNOWN)
        size = cubin_size(header, sections->count);
    *image = (struct image){
        .kind = IMAGE_CUBIN, .sm = cubin_sm(header), .version = 100 + abi, .stored_size = size, .payload_size = size};
    image->relocatable = header->e_type == ET_REL;
    if (abi <= ABI_BEFORE_BLACKWELL) {
        image->suffix = image->sm >= 90 && header->e_flags & ABI_7_ARCH_SPECIFIC ? 'a' : 0;
        image->toolkit = cubin_header_toolkit(header);
    } else {
        image->suffix = header->e_flags & ABI_8_ARCH_SPECIFIC || compat_is_arch_specific(sections) ? 'a' : 0;
        image->toolkit = toolkit_in_note(sections);
    }
    return true;
}

static bool definition_of(const Elf64_Sym *symbol, enum definition_kind *kind)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (type == STT_FUNC && symbol->st_other & SYMBOL_IS_KERNEL)
        *kind = DEFINES_KERNEL;
    else if (type == STT_OBJECT || type == SYMBOL_TYPE_DEVICE_OBJECT)
        *kind = symbol->st_other & SYMBOL_IS_MANAGED ? DEFINES_MANAGED_VARIABLE : DEFINES_VARIABLE;
    else
        return false;
    return symbol->st_shndx != SHN_UNDEF;
}

static void visit_symbols(const struct sections *sections, struct symbols *symbols,
                          const struct definition_visitor *visitor, struct parse_error *error)
{
    struct window strings = {.source = &symbols->names};
    struct cubin_kernel kernel = {.sections = sections, .symbols = symbols};
    bool go_on = true;
    for (const Elf64_Sym *symbol; go_on && (symbol = symbols_next(symbols, error)); kernel.symbol++) {
        struct definition definition = {.body = {cubin_read_body, &kernel}};
        if (!definition_of(symbol, &definition.kind))
            continue;
        char *name = string_at(&strings, symbol->st_name, error);
        definition.name = name;
        kernel.section = symbol->st_value ? SHN_UNDEF : symbol->st_shndx;
        go_on = name && visitor->visit(visitor->context, &definition, error);
        free(name);
    }
}

bool cubin_read(const struct source *source, struct image *image, const struct definition_visitor *visitor,
                struct parse_error *error)
{
    struct sections sections;
    struct symbols symbols = {0};
    bool described = sections_open(&sections, source, error) && describe(&sections, image, error);
    if (described && visitor && symbols_open(&symbols, &sections, error))
        visit_symbols(&sections, &symbols, visitor, error);
    symbols_close(&symbols);
    sections_close(&sections);
    return described && error->kind == PARSE_OK;
}

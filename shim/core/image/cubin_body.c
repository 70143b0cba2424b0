#include "image/cubin_body.h"

#include "image/bytes.h"
#include "image/cubin.h"
#include "image/sass.h"

enum {
    SECTION_ATTRIBUTES = 0x70000000, /* .nv.info.NAME, whose sh_info is the section of that function's code */
    SECTION_CALL_GRAPH = 0x70000001, /* pairs of u32: the symbols of a caller and its callee */

    ATTRIBUTE_SIZE = 4, /* u8 format, u8 attribute, u16 value */
    ATTRIBUTE_FORMAT_WITH_DATA = 4,
    ATTRIBUTE_EXTERNS = 0x0f, /* a u32 for the symbol of each of the driver's functions that it calls */
};

/* The body of a stub that calls this symbol. */
static enum body body_of_call(const struct symbols *symbols, uint32_t index)
{
    Elf64_Sym symbol;
    char name[BODY_CALLEE_SIZE] = "";
    if (source_read(&symbols->table, index * (uint64_t)sizeof symbol, &symbol, sizeof symbol))
        source_read_some(&symbols->names, symbol.st_name, name, sizeof name - 1);
    return body_of_callee(name);
}

static enum body add_externs(enum body body, const struct cubin_kernel *kernel, struct window *records)
{
    const unsigned char *record;
    for (uint64_t at = 0; (record = window_at(records, at, ATTRIBUTE_SIZE));) {
        bool lists_externs = record[1] == ATTRIBUTE_EXTERNS;
        at += ATTRIBUTE_SIZE;
        uint64_t end = at + (record[0] == ATTRIBUTE_FORMAT_WITH_DATA ? le16(record + 2) : 0);
        for (; lists_externs && at < end && (record = window_at(records, at, 4)); at += 4)
            body = body_with(body, body_of_call(kernel->symbols, le32(record)));
        at = end;
    }
    return body;
}

static enum body add_callees(enum body body, const struct cubin_kernel *kernel, struct window *pairs)
{
    const unsigned char *pair;
    for (uint64_t at = 0; body != BODY_UNCLEAR && (pair = window_at(pairs, at, 8)); at += 8)
        if (le32(pair) == kernel->symbol)
            body = body_with(body, body_of_call(kernel->symbols, le32(pair + 4)));
    return body;
}

/* The same instruction calls printf, free, or under -rdc a function that does the kernel's work. The attributes name
 * the driver's functions. The call graph, which every cubin from -rdc has, also names the program's. */
static enum body body_of_calls(const struct cubin_kernel *kernel)
{
    const struct sections *sections = kernel->sections;
    enum body body = BODY_EMPTY;
    for (const Elf64_Shdr *section = sections->table; section < sections->table + sections->count; section++) {
        bool own_attributes = section->sh_type == SECTION_ATTRIBUTES && section->sh_info == kernel->section;
        if (!own_attributes && section->sh_type != SECTION_CALL_GRAPH)
            continue;
        struct source bytes = source_slice(sections->source, section->sh_offset, section->sh_size);
        body = (own_attributes ? add_externs : add_callees)(body, kernel, &(struct window){.source = &bytes});
    }
    return body == BODY_EMPTY ? BODY_UNCLEAR : body;
}

enum body cubin_read_body(void *context, bool whole)
{
    const struct cubin_kernel *kernel = context;
    const struct sections *sections = kernel->sections;
    if (!sass_is_known(cubin_sm(&sections->header)) || kernel->section == SHN_UNDEF ||
        kernel->section >= sections->count || kernel->section >= SHN_LORESERVE)
        return BODY_UNCLEAR;
    const Elf64_Shdr *section = &sections->table[kernel->section];
    struct source text = source_slice(sections->source, section->sh_offset, section->sh_size);
    unsigned char code[SASS_WALK_SIZE];
    struct sass_walk walk = sass_walk(code, source_read_some(&text, 0, code, sizeof code));
    if (walk.end != SASS_UNKNOWN)
        return body_with(walk.calls ? body_of_calls(kernel) : BODY_EMPTY,
                         walk.end == SASS_TRAPS ? BODY_TRAPS : BODY_EMPTY);
    for (uint64_t at = 0, size; whole && (size = source_read_some(&text, at, code, sizeof code)); at += sizeof code)
        if (sass_stores(code, size))
            return BODY_REAL;
    return BODY_UNCLEAR;
}

#include "stack/cfi.h"

#include "base/util.h"
#include "loaded/link_map.h"
#include "loaded/peek.h"

/* The .eh_frame_hdr section as linkers write it: a sorted table of functions, with offsets from the section's start. */
struct unwind_index {
    unsigned char version, pointer_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t function, description;
    } table[];
};

/* A function's frame description entry (FDE). `common` and `function` are offsets from themselves. */
struct frame_description {
    uint32_t length, common;
    int32_t function, size;
    unsigned char rest[];
};

/* The common information entry (CIE), which several functions share. */
struct common_description {
    uint32_t length, id;
    unsigned char version;
    char augmentation[];
};

enum {
    ENCODED_UNSIGNED_4 = 0x03,
    ENCODED_OFFSET_IN_SECTION_4 = 0x3b,
    MOST_REMEMBERED = 4, /* compilers remember one set of rules at a time */
};

static uintptr_t function_of(const struct frame_description *description)
{
    return (uintptr_t)&description->function + (uintptr_t)(intptr_t)description->function;
}

static const struct frame_description *description_of(const void *address)
{
    struct object object;
    const struct unwind_index *index = object_at(address, &object) ? (const void *)object.unwind_index : NULL;
    if (!index || index->version != 1 || index->count_encoding != ENCODED_UNSIGNED_4 ||
        index->table_encoding != ENCODED_OFFSET_IN_SECTION_4 || !index->count)
        return NULL;
    const char *base = (const char *)index;
    size_t low = 0;
    for (size_t high = index->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if ((const char *)address < base + index->table[middle].function)
            high = middle;
        else
            low = middle;
    }
    const struct frame_description *description = (const void *)(base + index->table[low].description);
    uintptr_t start = function_of(description);
    bool covers = description->size > 0 && (uintptr_t)address - start < (uintptr_t)description->size;
    return covers && start == (uintptr_t)(base + index->table[low].function) ? description : NULL;
}

uintptr_t cfi_function_start(const void *address)
{
    const struct frame_description *description = description_of(address);
    return description ? function_of(description) : 0;
}

/* How to find one of the caller's registers. */
struct register_rule {
    enum rule_kind {
        RULE_UNCHANGED = 0,
        RULE_UNKNOWN,
        RULE_ON_STACK,    /* at `value` bytes from the caller's stack pointer */
        RULE_IN_REGISTER, /* in register number `value` */
    } kind;
    int64_t value;
};

struct frame_rules {
    uint64_t base_register; /* the caller's stack pointer is this register plus base_offset */
    int64_t base_offset;
    struct register_rule registers[REGISTER_COUNT];
};

struct rule_reader {
    const unsigned char *at, *end;
    uint64_t code_scale, location; /* `location` counts from the function's start */
    int64_t data_scale;
    struct frame_rules rules, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

/* Reads a LEB128 number. */
static int64_t take_number(struct rule_reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0, byte = 0x80;
    for (; byte & 0x80 && reader->at < reader->end && shift < 64; shift += 7)
        value |= (uint64_t)((byte = *reader->at++) & 0x7f) << shift;
    return (int64_t)(is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value);
}

static void skip_block(struct rule_reader *reader)
{
    uint64_t size = (uint64_t)take_number(reader, false), left = (uint64_t)(reader->end - reader->at);
    reader->at += size < left ? size : left;
}

static void advance(struct rule_reader *reader, size_t size)
{
    uint32_t distance = 0;
    for (size_t i = 0; i < size && reader->at < reader->end; i++)
        distance |= (uint32_t)*reader->at++ << 8 * i;
    reader->location += distance * reader->code_scale;
}

/* Vector registers have higher numbers, and are ignored. */
static void set_rule(struct rule_reader *reader, uint64_t number, enum rule_kind kind, int64_t value)
{
    if (number < REGISTER_COUNT)
        reader->rules.registers[number] = (struct register_rule){kind, value};
}

static void restore_rule(struct rule_reader *reader, uint64_t number)
{
    if (number < REGISTER_COUNT)
        reader->rules.registers[number] = reader->initial.registers[number];
}

/* DWARF's DW_CFA codes. The first three hold an operand in their low six bits. */
enum frame_instruction {
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_NOP = 0x00,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_NEGATE_RETURN_STATE = 0x2d,
    CFA_ARGUMENTS_SIZE = 0x2e,
};

/* Runs an instruction whose first operand is a register's number. False if it is of another kind. */
static bool run_register_instruction(struct rule_reader *reader, unsigned code)
{
    uint64_t number = code >= CFA_OFFSET ? code & 0x3f : (uint64_t)take_number(reader, false);
    switch (code >= CFA_OFFSET ? code & 0xc0 : code) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        set_rule(reader, number, RULE_ON_STACK, take_number(reader, code == CFA_OFFSET_SIGNED) * reader->data_scale);
        return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        restore_rule(reader, number);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_rule(reader, number, code == CFA_UNDEFINED ? RULE_UNKNOWN : RULE_UNCHANGED, 0);
        return true;
    case CFA_REGISTER:
        set_rule(reader, number, RULE_IN_REGISTER, take_number(reader, false));
        return true;
    case CFA_DEFINE:
    case CFA_DEFINE_REGISTER:
        reader->rules.base_register = number;
        if (code == CFA_DEFINE)
            reader->rules.base_offset = take_number(reader, false);
        return true;
    default:
        return false;
    }
}

/* False at an instruction that is not listed above. Those describe signal frames and rare realigned stacks. */
static bool run_instruction(struct rule_reader *reader)
{
    unsigned code = *reader->at++;
    switch ((code & 0xc0) == CFA_ADVANCE ? CFA_ADVANCE : code) {
    case CFA_ADVANCE:
        reader->location += (code & 0x3f) * reader->code_scale;
        return true;
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        advance(reader, (size_t)1 << (code - CFA_ADVANCE_1));
        return true;
    case CFA_REMEMBER_STATE:
        if (reader->remembered_count == MOST_REMEMBERED)
            return false;
        reader->remembered[reader->remembered_count++] = reader->rules;
        return true;
    case CFA_RESTORE_STATE:
        if (!reader->remembered_count)
            return false;
        reader->rules = reader->remembered[--reader->remembered_count];
        return true;
    case CFA_DEFINE_OFFSET:
        reader->rules.base_offset = take_number(reader, false);
        return true;
    case CFA_ARGUMENTS_SIZE:
        take_number(reader, false);
        return true;
    case CFA_NOP:
    case CFA_NEGATE_RETURN_STATE:
        return true;
    default:
        return run_register_instruction(reader, code);
    }
}

static bool run_until(struct rule_reader *reader, uint64_t location)
{
    while (reader->at < reader->end && reader->location <= location)
        if (!run_instruction(reader))
            return false;
    return true;
}

static bool read_rules(const struct frame_description *description, uint64_t location, struct rule_reader *reader)
{
    const struct common_description *common = (const void *)((const char *)&description->common - description->common);
    if (common->augmentation[0] != 'z')
        return false;
    *reader = (struct rule_reader){.at = (const unsigned char *)strchr(common->augmentation, '\0') + 1,
                                   .end = (const unsigned char *)&common->id + common->length};
    reader->code_scale = (uint64_t)take_number(reader, false);
    reader->data_scale = take_number(reader, true);
    bool usual_return = take_number(reader, false) == REGISTER_RETURN;
    skip_block(reader);
    if (!usual_return || !run_until(reader, location))
        return false;
    reader->initial = reader->rules;
    reader->at = description->rest;
    reader->end = (const unsigned char *)&description->common + description->length;
    skip_block(reader);
    return run_until(reader, location);
}

bool cfi_step(const void *address, uintptr_t registers[REGISTER_COUNT])
{
    const struct frame_description *description = description_of(address);
    struct rule_reader reader;
    const struct frame_rules *rules = &reader.rules;
    if (!description || !read_rules(description, (uintptr_t)address - function_of(description), &reader) ||
        rules->base_register >= REGISTER_COUNT)
        return false;
    uintptr_t callers[REGISTER_COUNT] = {0}, base = registers[rules->base_register] + (uintptr_t)rules->base_offset;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        struct register_rule rule = rules->registers[i];
        if (rule.kind == RULE_UNCHANGED)
            callers[i] = registers[i];
        if (rule.kind == RULE_IN_REGISTER && (uint64_t)rule.value < REGISTER_COUNT)
            callers[i] = registers[rule.value];
        if (rule.kind == RULE_ON_STACK &&
            peek((const void *)(base + (uintptr_t)rule.value), &callers[i], sizeof *callers) != sizeof *callers)
            return false;
    }
    callers[REGISTER_SP] = base;
    memcpy(registers, callers, sizeof callers);
    return true;
}

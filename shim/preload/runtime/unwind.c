#include "runtime/unwind.h"

#include "base/link_map.h"
#include "base/peek.h"
#include "base/util.h"

#include <unwind.h>

/* The .eh_frame_hdr section as linkers write it: a sorted table of functions, with offsets from the section's start. */
struct unwind_index {
    unsigned char version, pointer_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t function, description;
    } table[];
};

/* The start of a function's frame description entry (FDE). */
struct frame_description {
    uint32_t length, common;
    int32_t function, size; /* `function` is an offset from this member */
};

enum {
    ENCODED_UNSIGNED_4 = 0x03,
    ENCODED_OFFSET_IN_SECTION_4 = 0x3b,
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
        *((const char *)address < base + index->table[middle].function ? &high : &low) = middle;
    }
    const struct frame_description *description = (const void *)(base + index->table[low].description);
    uintptr_t start = function_of(description);
    bool covers = description->size > 0 && (uintptr_t)address - start < (uintptr_t)description->size;
    return covers && start == (uintptr_t)(base + index->table[low].function) ? description : NULL;
}

struct unwind_bases {
    void *text, *data;
    uintptr_t function;
};

/* Replaces the search in our private copy of libgcc's unwinder, which may take the loader's lock. It never returns
 * NULL, because the unwinder would then read the code at the address. add_frame stops before such a result is used. */
__attribute__((visibility("hidden"), used)) const void *
find_description(const void *address, struct unwind_bases *bases) __asm__("_Unwind_Find_FDE");

const void *find_description(const void *address, struct unwind_bases *bases)
{
    const struct frame_description *description = description_of(address);
    if (!description)
        description = description_of((const void *)find_description);
    *bases = (struct unwind_bases){.function = description ? function_of(description) : 0};
    return description;
}

static bool follows_call(uintptr_t returns_to)
{
#ifdef __x86_64__
    unsigned char code[7], *end = code + sizeof code;
    if (peek((const void *)(returns_to - sizeof code), code, sizeof code) != sizeof code)
        return false;
    /* A direct call is E8 and an offset. An indirect one is FF, a byte with 2 in its middle bits, and an operand. */
    for (const unsigned char *start = code; start < end - 1; start++)
        if (start[0] == 0xff && (start[1] >> 3 & 7) == 2)
            return true;
    return end[-5] == 0xe8;
#else
    /* The instruction must be BL, or a form of BLR. */
    uint32_t code;
    return peek((const void *)(returns_to - sizeof code), &code, sizeof code) == sizeof code &&
           ((code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == 0xd63f0000);
#endif
}

struct stack_walk {
    struct object shim;
    struct frame *frames;
    size_t depth, limit;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack_walk *walk = argument;
    uintptr_t returns_to = _Unwind_GetIP(context);
    struct frame frame = {.address = (const void *)(returns_to - 1)};
    const struct frame_description *description = description_of(frame.address);
    if (description && walk->depth == 0 && object_holds(&walk->shim, frame.address))
        return _URC_NO_REASON;
    if (!returns_to || !follows_call(returns_to))
        return _URC_END_OF_STACK;
    frame.function = description ? function_of(description) : 0;
#ifdef __x86_64__
    static const int dwarf_numbers[SAVED_REGISTERS] = {3, 6, 12, 13, 14, 15};
    for (size_t i = 0; i < SAVED_REGISTERS; i++)
        frame.registers[i] = _Unwind_GetGR(context, dwarf_numbers[i]);
#endif
    walk->frames[walk->depth++] = frame;
    return description && walk->depth < walk->limit ? _URC_NO_REASON : _URC_END_OF_STACK;
}

size_t unwind_stack(struct frame *frames, size_t limit)
{
    struct stack_walk walk = {.frames = frames, .limit = limit};
    if (description_of((const void *)find_description) && object_at((const void *)unwind_stack, &walk.shim))
        _Unwind_Backtrace(add_frame, &walk);
    return walk.depth;
}

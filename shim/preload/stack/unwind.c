#include "stack/unwind.h"

#include "loaded/link_map.h"
#include "loaded/peek.h"
#include "loaded/program_headers.h"
#include "stack/cfi.h"

enum {
    MOST_OWN_FRAMES = 64
};

/* In switch_stack.S. Stores the callee-saved registers, the stack pointer and the return address, as the caller has
 * them after the call. */
void save_registers(uintptr_t registers[REGISTER_COUNT]);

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

/* Data can look like a call. Frame information proves that an address is code, without a system call. */
static bool is_in_data(const struct frame *frame)
{
    struct object object;
    if (frame->function || !object_at(frame->address, &object))
        return false;
    struct program_headers segments;
    struct source memory = peek_source((const void *)object.start);
    uint64_t at = (uintptr_t)frame->address - object.dynamic.bias;
    const ElfW(Phdr) *segment = program_headers_read(&memory, &segments) ? segment_at(&segments, at) : NULL;
    return segment && !(segment->p_flags & PF_X);
}

static uintptr_t return_address(const uintptr_t *registers)
{
#ifdef __x86_64__
    return registers[REGISTER_RETURN];
#else
    /* Pointer authentication keeps a signature in the high bits. */
    return registers[REGISTER_RETURN] & ((UINT64_C(1) << 48) - 1);
#endif
}

static struct frame frame_of(const void *address, const uintptr_t *registers)
{
    struct frame frame = {.address = address, .function = cfi_function_start(address)};
#ifdef __x86_64__
    static const int dwarf_numbers[SAVED_REGISTERS] = {3, 6, 12, 13, 14, 15};
    for (size_t i = 0; i < SAVED_REGISTERS; i++)
        frame.registers[i] = registers[dwarf_numbers[i]];
#else
    (void)registers;
#endif
    return frame;
}

size_t unwind_stack(struct frame *frames, size_t limit)
{
    struct object shim;
    uintptr_t registers[REGISTER_COUNT] = {0};
    size_t depth = 0;
    if (!object_at((const void *)unwind_stack, &shim))
        return 0;
    save_registers(registers);
    for (size_t steps = 0; depth < limit && steps < MOST_OWN_FRAMES + limit; steps++) {
        const void *address = (const void *)(return_address(registers) - 1);
        if (depth || !object_holds(&shim, address)) {
            struct frame frame = frame_of(address, registers);
            if (!follows_call(return_address(registers)) || is_in_data(&frame))
                break;
            frames[depth++] = frame;
        }
        if (!cfi_step(address, registers))
            break;
    }
    return depth;
}

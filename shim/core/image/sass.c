/* NVIDIA does not publish the encoding. It was worked out from nvdisasm's listings, and the tests compare the two. */
#include "image/sass.h"

#include "image/bytes.h"

enum {
    FIRST_KNOWN_SM = 70,
    LAST_KNOWN_SM = 129,
    PREDICATE_ALWAYS = 7,
    PREDICATE_NEVER = 15,
    ORIN_PROLOGUE_SIZE = 20 * SASS_INSTRUCTION_SIZE,
};

enum opcode {
    FIRST_BEYOND_REGISTERS = 0x140, /* those below are arithmetic and moves */
    CALL_ABSOLUTE = 0x143,
    WARPSYNC = 0x148,
    EXIT = 0x14d,
    LEPC = 0x14e,
    BMOV_FROM = 0x155,
    BMOV_TO = 0x156,
    BPT = 0x15c,
    LDC = 0x182,
    STL = 0x187,
    LDCU = 0x1ac,
    ULDC = 0x1b9,
    R2UR = 0x1c2,
    S2UR = 0x1c3,
};

/* ST, STG and its wide form; ATOM, ATOMG and RED in their forms; SUST; and the bulk stores and reductions. */
static const uint16_t stores[] = {0x185, 0x186, 0x17f, 0x18a, 0x18b, 0x1a2, 0x1a3, 0x1a8,
                                  0x1a9, 0x18e, 0x1a6, 0x19d, 0x1b5, 0x1b6, 0x1bb};

/* Bits 0 to 8. */
static unsigned opcode_of(const unsigned char *instruction)
{
    return (instruction[1] & 1U) << 8 | instruction[0];
}

/* Bits 12 to 15. */
static unsigned predicate_of(const unsigned char *instruction)
{
    return instruction[1] >> 4;
}

/* A call or an exit has a second predicate, in bits 87 to 90. */
static bool always_jumps(const unsigned char *instruction)
{
    unsigned second = (instruction[11] & 7U) << 1 | instruction[10] >> 7;
    return predicate_of(instruction) == PREDICATE_ALWAYS && second == PREDICATE_ALWAYS;
}

bool sass_is_known(unsigned sm)
{
    return sm >= FIRST_KNOWN_SM && sm <= LAST_KNOWN_SM;
}

/* The instructions that may be passed are listed, and not the stores, because a new GPU may add a store. */
static bool has_no_effect(unsigned opcode)
{
    return opcode < FIRST_BEYOND_REGISTERS || opcode == LDC || opcode == LDCU || opcode == ULDC || opcode == STL ||
           opcode == LEPC || opcode == R2UR || opcode == S2UR || opcode == WARPSYNC;
}

/* Every kernel for sm_87 starts with a test, and a branch over instructions that clear the barrier registers. */
static size_t size_of_prologue(const unsigned char *code, size_t size)
{
    if (size < ORIN_PROLOGUE_SIZE || le64(code + SASS_INSTRUCTION_SIZE) != UINT64_C(0x0000012000000947))
        return 0;
    for (size_t at = 0; at < ORIN_PROLOGUE_SIZE; at += SASS_INSTRUCTION_SIZE) {
        unsigned opcode = opcode_of(code + at);
        if (at != SASS_INSTRUCTION_SIZE && !has_no_effect(opcode) && opcode != BMOV_FROM && opcode != BMOV_TO)
            return 0;
    }
    return ORIN_PROLOGUE_SIZE;
}

struct sass_walk sass_walk(const unsigned char *code, size_t size)
{
    struct sass_walk walk = {SASS_UNKNOWN, false};
    size_t start = size_of_prologue(code, size), end = start + SASS_WALK_SIZE - ORIN_PROLOGUE_SIZE;
    for (size_t at = start; at + SASS_INSTRUCTION_SIZE <= size && at < end; at += SASS_INSTRUCTION_SIZE) {
        unsigned opcode = opcode_of(code + at), predicate = predicate_of(code + at);
        if (predicate == PREDICATE_NEVER || has_no_effect(opcode))
            continue;
        if (opcode == CALL_ABSOLUTE && always_jumps(code + at)) {
            walk.calls = true;
            continue;
        }
        if (opcode == EXIT && always_jumps(code + at))
            walk.end = SASS_EXITS;
        if (opcode == BPT && predicate == PREDICATE_ALWAYS)
            walk.end = SASS_TRAPS;
        break;
    }
    return walk;
}

bool sass_stores(const unsigned char *code, size_t size)
{
    for (size_t at = 0; at + SASS_INSTRUCTION_SIZE <= size; at += SASS_INSTRUCTION_SIZE) {
        unsigned opcode = opcode_of(code + at);
        for (size_t i = 0; opcode >= FIRST_BEYOND_REGISTERS && i < sizeof stores / sizeof *stores; i++)
            if (opcode == stores[i] && predicate_of(code + at) != PREDICATE_NEVER)
                return true;
    }
    return false;
}

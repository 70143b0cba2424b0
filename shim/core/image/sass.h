/* Reads SASS, the machine code of NVIDIA's GPUs, as far as is needed to recognise a stub. The simulated GPU uses this
 * too, so it depends on nothing else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SASS_INSTRUCTION_SIZE = 16,
    SASS_WALK_SIZE = 84 * SASS_INSTRUCTION_SIZE, /* the most that a walk reads: an Orin's prologue, and 64 more */
};

/* Whether the encoding of this architecture is known. */
bool sass_is_known(unsigned sm);

enum sass_end {
    SASS_UNKNOWN, /* it does some work, branches, or has an instruction that we do not know */
    SASS_EXITS,
    SASS_TRAPS,
};

struct sass_walk {
    enum sass_end end;
    bool calls; /* on its way it calls a function, which the code does not name */
};

/* Follows a kernel from its entry, for as long as it only sets registers, fills its stack and makes calls. */
struct sass_walk sass_walk(const unsigned char *code, size_t size);

/* Whether one of the instructions is known to write to memory that outlasts the kernel. */
bool sass_stores(const unsigned char *code, size_t size);

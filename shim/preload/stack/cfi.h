/* Interprets DWARF call frame information, which tells where a function keeps its caller's registers. libgcc's unwinder
 * does that too, but it reads the stack unchecked, and may take the loader's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* DWARF's numbers for registers. */
enum {
#ifdef __x86_64__
    REGISTER_COUNT = 17,
    REGISTER_SP = 7,
    REGISTER_RETURN = 16,
#else
    REGISTER_COUNT = 32,
    REGISTER_SP = 31,
    REGISTER_RETURN = 30,
#endif
};

/* Where the function that holds this address starts; 0 if it has no frame information. */
uintptr_t cfi_function_start(const void *address);

/* Turns the registers of the function at `address` into its caller's; REGISTER_RETURN is then where the caller
 * continues. False if that cannot be done. The stack is read with peek, so the registers may hold anything. */
bool cfi_step(const void *address, uintptr_t registers[REGISTER_COUNT]);

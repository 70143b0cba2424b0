/* Walks the calling thread's native stack. It stops at a return address that is in an object's data or that
 * follows no call, because a coroutine's stack may end in any value. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SAVED_REGISTERS = 6
};

struct frame {
    const void *address;                  /* inside the calling instruction */
    uintptr_t function;                   /* where its function starts; 0 if that is not known */
    uintptr_t registers[SAVED_REGISTERS]; /* the callee-saved ones, on x86-64 */
};

/* Fills in up to `limit` frames, starting with the shim's caller, and returns their number. */
size_t unwind_stack(struct frame *frames, size_t limit);

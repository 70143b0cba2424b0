/* Finds out whether a kernel that has been launched is a stub that is worth a finding. */
#pragma once

#include "track/handles.h"
#include "verdict/stub.h"

struct found_stub {
    enum stub_verdict verdict; /* the rest is set unless this is STUB_HARMLESS */
    struct stub stub;
    const void *address; /* of its module */
};

/* An image that would decompress to more than `largest` bytes is not searched. It reads no file. It uses peek only if
 * the kernel's load was not seen, or was of an image that the program preserves.
 */
struct found_stub find_stub(struct arena *arena, const void *handle, const struct target *target, uint64_t largest);

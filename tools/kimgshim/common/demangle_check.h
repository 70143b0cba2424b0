/* A mangled name may refer back to its own parts, so 400 bytes can demangle to terabytes, and the C++ library's
 * demangler cannot be interrupted. Untrusted names are therefore demangled first in a child process with a time
 * limit. */
#pragma once

#include <stddef.h>

enum {
    READABLE_LIMIT = 1 << 20 /* bytes; the longest real names have a few dozen kilobytes */
};

/* The index of the first name that exceeds the limit; `count` if none does, or if no process could start. */
size_t demangle_check(const char *const *names, size_t count);

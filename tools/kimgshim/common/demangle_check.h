/* A mangled name may refer back to its own parts, so 400 bytes can stand for terabytes, and the C++ library's
 * demangler cannot be stopped. Other people's names are therefore tried first in a process that can be. */
#pragma once

#include <stddef.h>

enum {
    READABLE_LIMIT = 1 << 20 /* bytes; the longest real names have a few dozen kilobytes */
};

/* The index of the first name that exceeds the limit; `count` if none does, or if no process could start. */
size_t demangle_check(const char *const *names, size_t count);

/* Demangles kernel names, and shortens them for messages. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* Opens the C++ library if no loaded object can demangle. It may call dlopen, so hold no lock. */
void demangler_load(void);

/* The whole readable name; a copy of `mangled` where it cannot be demangled. NULL for NULL, or out of memory. */
const char *name_demangle(struct arena *arena, const char *mangled);

/* Skips the "void " that the name of a template kernel starts with. */
const char *name_without_return_type(const char *name);

/* Appends a readable name, unescaped, without its namespaces and parameters. If that is longer than `limit` bytes, only
 * the template argument that best identifies the kernel stays: "elementwise_kernel<..., MulFunctor<float>, ...>". */
void name_shorten(struct text *out, const char *name, size_t limit);

/* Whether the name, mangled or not, is that of the dummy kernel that Thrust and CUB query before their real kernels. */
bool name_is_probe(const char *name);

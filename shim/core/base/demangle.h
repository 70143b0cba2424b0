/* Demangles kernel names with GCC's demangler, which is linked in, and shortens them for messages. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum {
    MANGLED_LIMIT = 1024,       /* bytes; the demangler's use of the stack grows with the square of this length */
    READABLE_LIMIT = 64 * 1024, /* bytes; the longest name in PyTorch's libraries has under 8 KiB */
};

/* The whole readable name; a copy of `mangled` if that is invalid or over a limit. NULL for NULL, or out of memory.
 * Any thread may call it. A real name needs under 128 KiB of stack, and a crafted one up to 3 MiB. */
const char *name_demangle(struct arena *arena, const char *mangled);

/* A guard returns run(context), or false if it stopped that call. It may jump out of the call from a signal handler,
 * because the call takes no lock and allocates nothing. */
typedef bool demangler_guard(bool (*run)(void *context), void *context);

/* Sends every later call of the demangler through the guard. Call it before starting a thread. */
void demangler_set_guard(demangler_guard *guard);

/* The next three functions are in shorten.c. */

/* Skips the "void " that the name of a template kernel starts with. */
const char *name_without_return_type(const char *name);

/* Appends a readable name, unescaped, without its namespaces and parameters. If that is longer than `limit` bytes, only
 * the template argument that best identifies the kernel stays: "elementwise_kernel<..., MulFunctor<float>, ...>". */
void name_shorten(struct text *out, const char *name, size_t limit);

/* Whether the name, mangled or not, is that of the dummy kernel that Thrust and CUB query before their real kernels. */
bool name_is_probe(const char *name);

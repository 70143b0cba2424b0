/* Replaces a function pointer that a program looked up with a trampoline: a wrapper that calls exactly that pointer.
 * Any thread may call these functions. */
#pragma once

#include "hooks/wrappers.h"

#include <stdbool.h>

/* False if we do not wrap a function of exactly this name. Calls nothing in libc unless the name looks like CUDA's. */
bool hook_find(const char *name, enum hook *hook);

/* Returns the trampoline for `real`. If every trampoline slot of this hook is taken, returns `real` itself. */
void *wrap_pointer(enum hook hook, void *real);

/* The same for cuGetProcAddress, where one name stands for several functions. It returns `real` itself unless that is a
 * function that we wrap. */
void *wrap_recognised_pointer(const char *name, void *real);

bool is_exported_as(const void *function, const char *name);

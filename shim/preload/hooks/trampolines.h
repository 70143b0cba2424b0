/* Swapping a pointer that a program asked for with a wrapper that calls exactly that pointer. Any thread. */
#pragma once

#include "hooks/wrappers.h"

/* False if we do not wrap a function of exactly this name. Calls nothing in libc unless the name looks like CUDA's. */
bool hook_find(const char *name, enum hook *hook);

/* If every bank is taken, the program gets `real` itself. */
void *wrap_pointer(enum hook hook, void *real);

/* For cuGetProcAddress, where one name stands for several functions: swaps `real` only if it is a function that we
 * wrap. */
void *wrap_recognised_pointer(const char *name, void *real);

bool is_exported_as(const void *function, const char *name);

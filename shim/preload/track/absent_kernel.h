/* Remembers the latest kernel that a lookup did not find. Most such names are optional, and that the program needed one
 * shows only when it asks for the error's text. By then it may have freed the name and unloaded the module. */
#pragma once

#include "base/arena.h"
#include "track/failure_cache.h"

/* Call with each failure that gave ERROR_NOT_FOUND, or with NULL if it has a finding. Makes no system call. */
void absent_kernel_note(const struct failure *failure);

/* Whether the one that is remembered failed on this thread. Makes no system call. */
bool absent_kernel_is_ours(void);

/* Copies that failure into the arena, and forgets it. */
bool absent_kernel_take(struct arena *arena, struct failure *failure);

/* Forgets it without reading it, since a fork has left it half changed. */
void absent_kernel_abandon(void);

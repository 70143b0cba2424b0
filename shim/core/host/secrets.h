/* Masks passwords and tokens, to keep them out of a report. */
#pragma once

#include "base/arena.h"

/* A copy of an argument, a script or NAME=VALUE, with "***" in place of whatever looks like a secret.
 * NULL when memory ran out. */
const char *mask_secrets(struct arena *arena, const char *text);

/* The same for an argument of a command, which is all secret if `previous` is an option such as --password. */
const char *mask_argument(struct arena *arena, const char *previous, const char *argument);

/* Masks passwords and tokens by their patterns, to keep them out of a saved report. Patterns miss some secrets. */
#pragma once

#include "base/arena.h"

#define SECRET_MASK "***"

/* Whether the name of an option or variable, such as --api-key or HF_TOKEN, says that its value is a secret. */
bool is_secret_name(const char *name, size_t length);

/* A copy of an argument, a script or NAME=VALUE, with SECRET_MASK in place of whatever looks like a secret.
 * NULL when memory ran out. */
const char *mask_secrets(struct arena *arena, const char *text);

/* Where an argument stands, relative to an option such as --password. Starts as SECRET_NONE. */
enum secret_position {
    SECRET_NONE,
    SECRET_FIRST_VALUE,
    SECRET_LATER_VALUE,
};

/* Like mask_secrets, for the arguments of a command, one after another. The values of an option such as --api-key are
 * masked whole. */
const char *mask_argument(struct arena *arena, enum secret_position *position, const char *argument);

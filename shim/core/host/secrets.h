/* Masks passwords and tokens by their patterns, to keep them out of a saved report. Patterns miss some secrets. */
#pragma once

#include "base/arena.h"

#define SECRET_MASK "***"

enum secrecy {
    SECRECY_NONE,
    SECRECY_TEXT, /* the value is secret unless it is a plain number: --pad-token-id, HF_TOKEN_WRITE */
    SECRECY_ALL,  /* any value is secret: --api-key, HF_TOKEN */
};

/* What the name of an option or variable says about its value. */
enum secrecy secrecy_of_name(const char *name, size_t length);

/* Accepts 8, -1, 0.5 and 3e-4, with up to nine significant digits. */
bool is_plain_number(const char *word);

/* A copy of an argument, a script or NAME=VALUE, with SECRET_MASK in place of whatever looks like a secret.
 * NULL when memory ran out. */
const char *mask_secrets(struct arena *arena, const char *text);

/* Where an argument stands, relative to an option such as --password. Starts as SECRET_NONE. */
enum secret_position {
    SECRET_NONE,
    SECRET_FIRST_VALUE,
    SECRET_FIRST_TEXT, /* the first value, after a name with SECRECY_TEXT */
    SECRET_LATER_VALUE,
};

/* Like mask_secrets, for the arguments of a command, one after another. The values of an option such as --api-key are
 * masked whole. */
const char *mask_argument(struct arena *arena, enum secret_position *position, const char *argument);

/* What the rules for arguments and URLs share: the mask, and what a name says about its value. */
#pragma once

#include <stddef.h>

#define SECRET_MASK "***"

enum secrecy {
    SECRECY_NONE,
    SECRECY_TEXT, /* the value is secret unless it is a plain number: --pad-token-id, HF_TOKEN_WRITE */
    SECRECY_ALL,  /* any value is secret: --api-key, HF_TOKEN */
};

/* What the name of an option or variable says about its value. */
enum secrecy secrecy_of_name(const char *name, size_t length);

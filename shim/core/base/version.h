/* Decimal numbers and dotted versions, such as those of CUDA, drivers and packages. Pure functions.
 * A CUDA version or a compute capability is kept as major * 10 + minor: 129 for 12.9. */
#pragma once

#include "base/text.h"

enum {
    USUAL_DIGITS = 4 /* enough for any real architecture, and any part of a real version */
};

/* Reads the digits that start the text, and returns what follows them. NULL if there are none, or more than
 * `most_digits`, which must be below 10. */
const char *parse_number(const char *text, size_t most_digits, unsigned *number);

struct version {
    unsigned parts[3]; /* those beyond `count` are 0 */
    size_t count;
    const char *rest; /* the text after the last part */
};

/* Reads as many parts as it can: "2.5.1+cu118" has three. Text that is NULL or starts with no number has none. */
struct version parse_version(const char *text, size_t most_digits);

/* 575 for "575.57.08"; 0 if the text is NULL or starts with no number. */
unsigned major_of_version(const char *text);

/* 129 for "12.9.86"; 0 if the text is NULL or has no minor version. */
unsigned cuda_of_version(const char *text);

/* Compares the numbers alone. False if `version` has none. */
bool version_is_before(const char *version, const char *other);

/* The two arguments for a "%u.%u". */
#define DOTTED(number) (number) / 10, (number) % 10

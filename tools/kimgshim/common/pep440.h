/* The versions of Python packages and the bounds on them, as PEP 440 defines both. Pure functions. */
#pragma once

#include <stdbool.h>

bool release_is_valid(const char *version);

/* Whether it is an alpha, a beta, a release candidate or a development release. */
bool release_is_early(const char *version);

/* Orders two valid versions as strcmp does. */
int release_compare(const char *a, const char *b);

/* Whether both name one build, such as "1.0" and "1.0.0". Either may be NULL or invalid. */
bool same_release(const char *a, const char *b);

/* `bounds` is a list such as ">=1.2,!=1.5.*" without spaces, and may be empty. */
bool bounds_are_valid(const char *bounds);

/* Whether a bound other than != names a pre-release, which is how a user asks for pre-releases. */
bool bounds_name_early_release(const char *bounds);

/* Whether the version meets every bound. A pre-release is treated like any other version. */
bool bounds_allow(const char *bounds, const char *version);

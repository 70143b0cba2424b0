/* Small helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* uthash must not end the process when memory runs out, so include it only through this header. */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

/* Either string may be NULL, which equals only NULL. */
static inline bool same_string(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* What follows the last slash. */
static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* After HASH_ADD: whether the item went in. If not, the caller must still free it. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)

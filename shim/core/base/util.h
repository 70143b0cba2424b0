/* Small helpers that every layer uses. */
#pragma once

#include "base/arena.h"
#include <errno.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* uthash must not end the process when memory runs out, so include it only through this header. */
#define HASH_NONFATAL_OOM 1
#define uthash_nonfatal_oom(item) memory_ran_out()
#include <uthash.h>

/* The initial-exec model is used because the other models allocate on first use, and import a symbol from the
 * loader. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* When the enclosing block is left, errno has the value that it has here. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Sets of characters. Those of <ctype.h> depend on the program's locale. */
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static inline char ascii_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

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

/* Whether test(string, word) holds for a word of the list, which ends with NULL. */
static inline bool matches_any(bool (*test)(const char *, const char *), const char *string, const char *const *words)
{
    while (*words && !test(string, *words))
        words++;
    return *words;
}

/* What follows the last slash. */
static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* After HASH_ADD: whether the item went in. If not, the caller must still free it. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)

/* Whether `letter` is one of those in `set`. The NUL that ends a string is in no set. */
static inline bool is_in(char letter, const char *set)
{
    return letter && strchr(set, letter);
}

/* NULL if the variable is unset or empty. */
static inline const char *getenv_nonempty(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Whether text that is written to this descriptor may be coloured. */
static inline bool wants_colour(int fd)
{
    return !getenv_nonempty("NO_COLOR") && !same_string(getenv("TERM"), "dumb") && isatty(fd);
}

#define FNV1A_START UINT64_C(0xcbf29ce484222325)

/* Adds bytes to a 64-bit FNV-1a hash, which starts as FNV1A_START. */
static inline uint64_t fnv1a(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

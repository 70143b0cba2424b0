/* Allocates, builds strings, reads inputs and sets variables. If memory runs out, these functions fail as common/cli.h
 * does. */
#pragma once

#include "base/text.h"

_Noreturn void out_of_memory(void);

/* Returns what an allocation gave. If that is NULL, fails because memory ran out. */
#define or_exit(allocated) ((__typeof__(allocated))require_memory((void *)(allocated)))
__attribute__((returns_nonnull)) void *require_memory(void *allocated);

/* Formats a string into the arena. Never NULL. */
__attribute__((format(printf, 2, 3), returns_nonnull)) char *xasprintf(struct arena *arena, const char *format, ...);

/* A copy of at most `length` bytes of the string. Never NULL. */
__attribute__((returns_nonnull)) char *xstrndup(struct arena *arena, const char *string, size_t length);

/* Zeroed memory in the arena. Never NULL. */
__attribute__((returns_nonnull)) void *xcalloc(struct arena *arena, size_t count, size_t size);

/* As arena_grow. Never NULL. */
__attribute__((returns_nonnull)) void *xgrow(struct arena *arena, void *items, size_t count, size_t size);

/* Appends copies of the strings. The last must be NULL. */
__attribute__((sentinel)) void xstrings_add(struct arena *arena, struct strings *list, ...);

/* Appends one formatted string. */
__attribute__((format(printf, 3, 4))) void xstrings_addf(struct arena *arena, struct strings *list, const char *format,
                                                         ...);

/* The items, with the separator between them. Never NULL. */
const char *xjoin(struct arena *arena, const struct strings *list, const char *separator);

/* As descriptor_read_all, for a path that the user gave. It may name a pipe, and "-" is standard input. */
int input_read(const char *path, size_t limit, struct text *bytes);

/* The prefix of the Python environment that the shell has activated, or NULL. */
const char *activated_environment(void);

/* A NULL value unsets the variable. */
void set_variable(const char *name, const char *value);

/* Puts `entry` at the front of a list with colons. */
void prepend_to_variable(struct arena *arena, const char *name, const char *entry);

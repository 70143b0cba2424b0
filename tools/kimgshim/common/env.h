/* Builds lists of strings, reads inputs and sets variables. */
#pragma once

#include "base/text.h"

_Noreturn void out_of_memory(void);

/* Returns what malloc or a library gave. If that is NULL, fails because memory ran out. */
#define or_exit(allocated) ((__typeof__(allocated))require_memory((void *)(allocated)))
__attribute__((returns_nonnull)) void *require_memory(void *allocated);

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

/* $TMPDIR, or else /tmp. */
const char *temporary_directory(void);

/* A NULL value unsets the variable. */
void set_variable(const char *name, const char *value);

/* Puts `entry` at the front of a list with colons. */
void prepend_to_variable(struct arena *arena, const char *name, const char *entry);

/* Hides arguments and variables, before a report is saved and again when one is read. No pattern finds every secret, so
 * a word is hidden unless it is of a kind that is known to be safe. Check arena->exhausted after each call. */
#pragma once

#include "base/arena.h"

/* Returns a copy of the command that keeps only the program, its script or module, the names of options and plain
 * numbers. Everything else becomes SECRET_MASK. `program` is the path of the executable, or NULL. */
struct strings arguments_hide(struct arena *arena, const struct strings *command, const char *program);

/* Returns a copy of the NAME=VALUE list that keeps only plain numbers, and the values of the catalogue's variables. */
struct strings variables_hide(struct arena *arena, const struct strings *variables);

/* Finds the words of a command that name the code that it runs. Pure functions. */
#pragma once

#include "base/arena.h"

enum word_role {
    WORD_ARGUMENT,     /* anything else */
    WORD_NAMES_CODE,   /* a script, a module, or a word that leads to one, as in "python -um pkg" */
    WORD_PROGRAM_TEXT, /* what follows Python's -c */
};

/* Fills in a role for each word after the first. `roles` has command->count items, and starts zeroed. A script is found
 * only after Python's own options, or as the first word, where it cannot be the value of an option. */
void script_find(const struct strings *command, enum word_role *roles);

/* The length of the word's start that is spelt like an ordinary path, without spaces, ':' or a shell's punctuation. */
size_t plain_path_length(const char *word);

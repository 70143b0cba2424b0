/* The ${NAME} of requirements files. Their values are often secret, so what is printed gets the names back. */
#pragma once

#include "base/arena.h"

enum {
    MOST_EXPANSIONS = 256 /* variables_restore tries each of them at every byte */
};

/* Replaces each ${NAME} that is set, as pip does. `expansions` gains two items for each new word with one: as written,
 * and expanded. NULL if the line grows beyond `limit` bytes, or there are then more than MOST_EXPANSIONS such words. */
const char *variables_expand(struct arena *arena, struct strings *expansions, const char *line, size_t limit);

/* Returns the text with the written form in place of each expanded one, also where that was percent-encoded. */
const char *variables_restore(struct arena *arena, const struct strings *expansions, const char *text);

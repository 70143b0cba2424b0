/* The ${NAME} of requirements files. Their values are often secret, so what is printed gets the names back. */
#pragma once

#include "base/arena.h"

/* Replaces each ${NAME} that is set, as pip does. `expansions` gains two items for each: as written, and expanded. */
const char *variables_expand(struct arena *arena, struct strings *expansions, const char *line);

/* Returns the text with the written form in place of each expanded one, also where that was percent-encoded. */
const char *variables_restore(struct arena *arena, const struct strings *expansions, const char *text);

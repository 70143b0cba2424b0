/* The one rule for URLs in anything that is shown or saved. A part is hidden unless it is of a kind that is known to be
 * safe: the scheme, host and port, a path that is spelt like ordinary words, and an unexpanded ${NAME}. */
#pragma once

#include "base/text.h"

/* Appends the string, with SECRET_MASK for every other part of each URL in it. Doing so twice changes nothing more. */
void text_add_hiding_urls(struct text *out, const char *string);

/* The same, and then as text_add_escaped. Every line for a terminal, a log or Markdown is written with this. */
void text_add_shown(struct text *out, const char *string);

/* The length of the ${NAME} at the start of the string, or 0. */
size_t variable_length(const char *string);

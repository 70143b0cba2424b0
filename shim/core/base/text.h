/* A growing string, with functions that escape untrusted names. Use it from one thread at a time. */
#pragma once

#include "base/arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Starts as {0}. Once memory runs out `failed` is set and additions do nothing, so check once, at the end. */
struct text {
    char *data;
    size_t length, capacity;
    bool failed;
};

/* Makes room for at least `more` bytes and a NUL after them. False once memory has run out. */
bool text_reserve(struct text *text, size_t more);

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
__attribute__((format(printf, 2, 3))) void text_addf(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vaddf(struct text *text, const char *format, va_list args);

/* For a terminal: control characters, direction overrides and bytes that are not UTF-8 become \xNN. */
void text_add_escaped(struct text *text, const char *string);

/* As one word of a shell command: bare where that is safe, else '...', or $'...' if it needs escapes. */
void text_add_shell_word(struct text *text, const char *word);

/* Cuts the text to at most `length` bytes, never inside a character. */
void text_truncate(struct text *text, size_t length);

/* Never NULL. Valid until the next change. */
const char *text_str(const struct text *text);

/* Leaves the text empty and usable. */
void text_free(struct text *text);

/* The next three functions free a temporary text, and pass its `failed` on to the text or arena that received it. */

/* Appends `part` to `text`. */
void text_append(struct text *text, struct text *part);

/* For a part that the caller has added to `text` in some other way, such as through a format. */
void text_free_part(struct text *text, struct text *part);

/* Returns a copy in the arena; NULL if memory ran out, now or before. */
const char *text_to_arena(struct arena *arena, struct text *text);

/* The length of the UTF-8 character at the start of `string`, or 0 if there is no valid one. */
size_t utf8_length(const char *string);

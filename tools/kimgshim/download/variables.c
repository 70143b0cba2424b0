#include "kimgshim/download/variables.h"

#include "base/util.h"
#include "host/urls.h"
#include "kimgshim/common/env.h"

#include <ctype.h>

enum {
    SHORTEST_UNIQUE = 8 /* a shorter value, such as "1", may occur by chance */
};

static void record(struct arena *arena, struct strings *expansions, const char *written, const char *expanded)
{
    for (size_t i = 0; i < expansions->count; i += 2)
        if (same_string(expansions->items[i], written))
            return;
    xstrings_add(arena, expansions, written, expanded, NULL);
}

/* A variable is recorded with the letters around it, as in "cu${V}", so that a short value is still a whole word. */
const char *variables_expand(struct arena *arena, struct strings *expansions, const char *line, size_t limit)
{
    struct text out = {0};
    for (const char *at = line; *at;) {
        const char *word = at;
        size_t start = out.length;
        bool expanded = false;
        for (size_t length; (length = variable_length(at)) || isalnum((unsigned char)*at) || *at == '.';) {
            const char *value = length ? getenv_nonempty(arena_printf(arena, "%.*s", (int)length - 3, at + 2)) : NULL;
            length += !length;
            text_add_bytes(&out, value ? value : at, value ? strlen(value) : length);
            expanded |= value != NULL;
            at += length;
            if (out.length > limit)
                break;
        }
        if (expanded)
            record(arena, expansions, arena_strndup(arena, word, (size_t)(at - word)), out.data + start);
        if (out.length > limit || expansions->count > 2 * (size_t)MOST_EXPANSIONS) {
            text_free(&out);
            return NULL;
        }
        if (*at)
            text_add_bytes(&out, at++, 1);
    }
    return text_to_arena(arena, &out);
}

/* Takes one byte, which may be written as %XX. */
static int take_byte(const char **text, bool any_case)
{
    const char *at = *text;
    bool encoded = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
    int byte = encoded ? (int)strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : (unsigned char)*at;
    *text += encoded ? 3 : 1;
    return any_case ? tolower(byte) : byte;
}

/* The length that the value has at `at`, or 0. A long value may be in any case, since installers normalise names. */
static size_t match_length(const char *text, const char *at, const char *value)
{
    bool unique = strnlen(value, SHORTEST_UNIQUE) == SHORTEST_UNIQUE;
    const char *end = at;
    while (*value)
        if (!*end || take_byte(&end, unique) != take_byte(&value, unique))
            return 0;
    bool joins_before = at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '.');
    bool joins_after = isalnum((unsigned char)end[*end == '.']);
    return unique || !(joins_before || joins_after) ? (size_t)(end - at) : 0;
}

const char *variables_restore(struct arena *arena, const struct strings *expansions, const char *text)
{
    struct text out = {0};
    for (const char *at = text; *at;) {
        const char *written = NULL;
        size_t longest = variable_length(at);
        for (size_t i = 0; i < expansions->count; i += 2) {
            size_t length = match_length(text, at, expansions->items[i + 1]);
            written = length > longest ? expansions->items[i] : written;
            longest = length > longest ? length : longest;
        }
        longest += !longest;
        text_add_bytes(&out, written ? written : at, written ? strlen(written) : longest);
        at += longest;
    }
    return text_to_arena(arena, &out);
}

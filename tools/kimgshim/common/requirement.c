#include "kimgshim/common/requirement.h"

#include "advice/advice.h"
#include "base/util.h"
#include "kimgshim/common/pep440.h"

#include <ctype.h>
#include <fnmatch.h>

#define SPACES " \t\r\n"
#define NAME_LETTERS LOWER UPPER DIGITS "._-"

const char *normalised_name(struct arena *arena, const char *name)
{
    struct text normal = {0};
    add_normalised_name(&normal, name);
    return text_to_arena(arena, &normal);
}

const char *name_without_cuda(struct arena *arena, const char *name)
{
    const char *last = strrchr(name, '-');
    bool has_release = last && (fnmatch("-cu[0-9]*", last, 0) == 0 || fnmatch("-cuda[0-9]*", last, 0) == 0);
    return has_release ? arena_strndup(arena, name, (size_t)(last - name)) : name;
}

const char *public_version(struct arena *arena, const char *version)
{
    return arena_strndup(arena, version, strcspn(version, "+"));
}

/* Returns NULL if the spaces separate two words, as in "==1 2". */
static const char *without_spaces(struct arena *arena, const char *text, size_t length)
{
    char *kept = arena_alloc(arena, length + 1, 1), *end = kept;
    for (size_t i = 0; i < length; i++) {
        if (is_in(text[i], SPACES))
            continue;
        if (end > kept && is_in(text[i - 1], SPACES) && is_in(text[i], NAME_LETTERS) && is_in(end[-1], NAME_LETTERS))
            return NULL;
        *end++ = text[i];
    }
    return kept;
}

bool requirement_parse(struct arena *arena, const char *text, struct requirement *requirement)
{
    const char *semicolon = strchrnul(text, ';'), *at = without_spaces(arena, text, (size_t)(semicolon - text));
    size_t length = at ? strspn(at, NAME_LETTERS) : 0;
    if (!length || !isalnum((unsigned char)at[0]) || !isalnum((unsigned char)at[length - 1]))
        return false;
    *requirement = (struct requirement){.name = normalised_name(arena, arena_strndup(arena, at, length)),
                                        .marker = *semicolon ? arena_printf(arena, "%s", semicolon + 1) : NULL};
    at += length;
    length = *at == '[' ? strspn(at + 1, NAME_LETTERS ",") + 2 : 0;
    if (length && at[length - 1] != ']')
        return false;
    requirement->extras = arena_strndup(arena, at, length);
    at += length;
    bool in_brackets = *at == '(' && ends_with(at, ")");
    requirement->bounds = in_brackets ? arena_printf(arena, "%.*s", (int)strlen(at) - 2, at + 1) : at;
    return bounds_are_valid(requirement->bounds);
}

const char *requirement_text(struct arena *arena, const struct requirement *requirement)
{
    return arena_printf(arena, "%s%s%s", requirement->name, requirement->extras, requirement->bounds);
}

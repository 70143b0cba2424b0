/* Shortens the names of kernels for messages. */
#include "base/demangle.h"

#include "base/util.h"

const char *name_without_return_type(const char *name)
{
    return starts_with(name, "void ") ? name + strlen("void ") : name;
}

bool name_is_probe(const char *name)
{
    return strstr(name, "EmptyKernel") && strstr(name, "cub");
}

static const char anonymous[] = "(anonymous namespace)::";

static size_t identifier_length(const char *at)
{
    return strspn(at, LOWER UPPER DIGITS "_$");
}

/* Returns the position after the bracket that closes the one at `at`, or else the end of the string. */
static const char *past_brackets(const char *at)
{
    char open = *at, close = open == '<' ? '>' : open == '(' ? ')' : '}';
    size_t depth = 0;
    do
        depth += (*at == open) - (*at == close);
    while (*++at && depth);
    return at;
}

/* Returns the position after the namespaces at the start of a name. */
static const char *unqualified(const char *at)
{
    for (;;) {
        size_t length = identifier_length(at);
        if (starts_with(at, anonymous))
            at += strlen(anonymous);
        else if (length && starts_with(at + length, "::"))
            at += length + 2;
        else
            return at;
    }
}

/* Returns the position after a name and its template arguments. */
static const char *past_name(const char *at)
{
    at += identifier_length(at);
    return *at == '<' ? past_brackets(at) : at;
}

static void add_unqualified(struct text *out, const char *at, const char *end)
{
    while ((at = unqualified(at)) < end) {
        size_t length = identifier_length(at);
        if (!starts_with(at, " >"))
            text_add_bytes(out, at, length ? length : 1);
        at += length ? length : 1;
    }
}

static bool holds(const char *name, size_t length, const char *part)
{
    return memmem(name, length, part, strlen(part)) != NULL;
}

/* Scores how well a template argument identifies the kernel's operation; 0 for numbers, element types and
 * containers. */
static size_t argument_score(const char *qualified, const char *name, size_t depth)
{
    static const char *const generic[] = {"std::", "c10::", "cuda::std::", "__nv_", "__half", "at::detail::", NULL};
    static const char *const operations[] = {"unctor", "Op", "_op", "kernel", "Kernel", "_cuda"};
    size_t length = identifier_length(name);
    bool own_name = is_in(*name, UPPER) || name != qualified || holds(name, length, "_");
    if (!length || !own_name || matches_any(starts_with, qualified, generic))
        return 0;
    /* Functors are nested in wrappers, so the deepest scores highest. A function's name counts as an operation, because
     * it appears here only as the scope of a lambda. */
    bool operation = name[length] == '(';
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        operation |= holds(name, length, operations[i]);
    return operation ? 1 + depth : 1;
}

static const char *best_argument(const char *at, const char *end)
{
    const char *best = NULL;
    size_t best_score = 0, depth = 0;
    while (at < end) {
        const char *name = unqualified(at);
        size_t length = identifier_length(name), score = argument_score(at, name, depth);
        if (score > best_score && name < end) {
            best = name;
            best_score = score;
        }
        if (length || name != at) {
            at = name + length;
        } else if (*at == '(' || *at == '{') {
            at = past_brackets(at);
        } else {
            depth += (*at == '<') - (*at == '>' && depth);
            at++;
        }
    }
    return best;
}

/* Shortens a name that could not be demangled to the last of its leading identifiers. Each of those follows its
 * length. */
static void add_from_mangled(struct text *out, const char *mangled)
{
    const char *at = mangled + strlen("_Z"), *name = mangled;
    size_t name_length = strlen(mangled);
    bool nested = *at == 'N';
    for (at += nested || *at == 'L'; *at >= '1' && *at <= '9';) {
        char *start;
        size_t length = strtoul(at, &start, 10);
        if (length > strlen(start))
            break;
        name = start;
        name_length = length;
        at = nested ? start + length : "";
    }
    text_add_bytes(out, name, name_length);
}

static void add_argument_within(struct text *out, const char *argument, size_t limit)
{
    size_t start = out->length, length = identifier_length(argument);
    add_unqualified(out, argument, past_name(argument));
    if (out->length - start > limit) {
        text_truncate(out, start + length);
        text_add(out, argument[length] == '<' ? "<...>" : "");
    }
}

static size_t room_after(size_t used, size_t limit)
{
    return used < limit ? limit - used : 0;
}

static void add_with_best_argument(struct text *out, const char *name, size_t limit)
{
    enum {
        SHORTEST_BASE = 6
    };
    size_t base_length = identifier_length(name);
    const char *best = best_argument(name + base_length, past_name(name));
    if (!best) {
        text_addf(out, "%.*s%s", (int)base_length, name, name[base_length] == '<' ? "<...>" : "");
        return;
    }
    /* The template's own name is shortened before the argument is, because thousands of kernels share that name. */
    struct text argument = {0};
    size_t room = room_after(base_length + strlen("<..., , ...>"), limit);
    add_argument_within(&argument, best, room);
    size_t base_room = room_after(argument.length + strlen("...<>"), limit);
    if (argument.length <= room || base_room < SHORTEST_BASE)
        text_addf(out, "%.*s<..., %s, ...>", (int)base_length, name, text_str(&argument));
    else if (base_length <= base_room + strlen("..."))
        text_addf(out, "%.*s<%s>", (int)base_length, name, text_str(&argument));
    else
        text_addf(out, "%.*s...<%s>", (int)base_room, name, text_str(&argument));
    text_free_part(out, &argument);
}

void name_shorten(struct text *out, const char *name, size_t limit)
{
    size_t start = out->length;
    const char *base = unqualified(name_without_return_type(name)), *end = past_name(base);
    if (starts_with(name, "_Z")) {
        add_from_mangled(out, name);
    } else if (end == base || (*end && *end != '(')) {
        text_add(out, name);
    } else {
        add_unqualified(out, base, end);
        if (out->length - start > limit) {
            text_truncate(out, start);
            add_with_best_argument(out, base, limit);
        }
    }
    if (out->length - start > limit) {
        text_truncate(out, start + (limit > 3 ? limit - 3 : 0));
        text_add_bytes(out, "...", limit < 3 ? limit : 3);
    }
}

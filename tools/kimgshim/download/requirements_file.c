#include "kimgshim/download/requirements_file.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pieces.h"
#include "kimgshim/common/requirement.h"
#include "kimgshim/download/variables.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

/* A large lock file with hashes has 2 MB and 1,000 requirements. A file counts each time that it is included. */
enum {
    MOST_BYTES = 16 << 20, /* as read, plus each line that has variables as expanded */
    MOST_FILES = 1000,
    MOST_ENTRIES = 10000, /* requirements and options */
    DEEPEST_INCLUDE = 20,
};

struct requirements_source {
    const char *path;
    bool constrains; /* it was included by -c */
    unsigned depth;
};

/* NOLINTBEGIN(misc-no-recursion): DEEPEST_INCLUDE limits the depth. */
static const char *read_file(struct arena *arena, struct requirements_source file, struct requirement_lines *lines);

static const char *over_budget(struct arena *arena, const char *path, size_t most, const char *unit)
{
    return arena_printf(arena, "%s: the requirements files, with all that they include, pass the limit of %zu %s", path,
                        most, unit);
}

/* Returns NULL, or an error. */
static const char *count_entry(struct arena *arena, const char *path, struct requirement_lines *lines)
{
    return ++lines->entries_used > MOST_ENTRIES ? over_budget(arena, path, MOST_ENTRIES, "requirements and options")
                                                : NULL;
}

/* PowerShell saves `pip freeze > FILE` as UTF-16. NULL if the bytes are not text. */
static char *decode(struct arena *arena, const struct text *bytes)
{
    char *in = (char *)text_str(bytes);
    bool wide = starts_with(in, "\xff\xfe") || starts_with(in, "\xfe\xff");
    if (!wide)
        return strlen(in) == bytes->length ? arena_printf(arena, "%s", in + (starts_with(in, "\xef\xbb\xbf") ? 3 : 0))
                                           : NULL;
    size_t left = bytes->length, room = 2 * left;
    char *text = arena_alloc(arena, room + 1, 1), *out = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return NULL;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    return left ? NULL : text;
}

/* pip ends a line wherever Python's splitlines does, and takes every Unicode space for a space. */
static void normalise_spaces(char *text)
{
    /* clang-format off */
    static const char *const ends[] = {
        "\r\n", "\r", "\v", "\f", "\x1c", "\x1d", "\x1e", "\xc2\x85", "\u2028", "\u2029", NULL};
    static const char *const spaces[] = {
        "\u00a0", "\u2002", "\u2003", "\u2007", "\u2009", "\u202f", "\u3000", "\ufeff", NULL};
    /* clang-format on */
    char *out = text;
    for (const char *in = text; *in;) {
        const char *const *end = ends, *const *space = spaces;
        while (*end && !starts_with(in, *end))
            end++;
        while (*space && !starts_with(in, *space))
            space++;
        *out++ = (char)(*end ? '\n' : *space ? ' ' : *in);
        in += *end ? strlen(*end) : *space ? strlen(*space) : 1;
    }
    *out = '\0';
}

/* How to make a requirements file from a file of another kind; NULL if the text shows no other kind. */
static const char *export_for(struct arena *arena, const char *text)
{
    static const struct {
        const char *line_start, *advice;
    } kinds[] = {
        {"lock-version =", "a pylock.toml; export its project with 'uv export --format requirements.txt' or 'pdm "
                           "export', or install it and give the environment"},
        {"[packages]", "a Pipfile; export it with 'pipenv requirements'"},
        {"content-hash =", "Poetry's lock file; export it with 'poetry export'"},
        {"[[package]]", "uv's lock file; export it with 'uv export --format requirements.txt'"},
        {"[tool.poetry.dependencies]", "a Poetry project; export it with 'poetry export'"},
        {"[project]", "a pyproject.toml; export it with 'uv pip compile pyproject.toml' or 'pip-compile'"},
        {"[build-system]", "a pyproject.toml; export it with 'uv pip compile pyproject.toml' or 'pip-compile'"},
        {"dependencies:", "a conda environment file; create the environment and give that, or export it with 'pip "
                          "list --format=freeze'"},
        {"# $ conda create", "a list of conda's packages; give the environment itself, or export it with 'pip list "
                             "--format=freeze'"},
    };
    const char *lines = arena_printf(arena, "\n%s", text);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(lines, arena_printf(arena, "\n%s", kinds[i].line_start)))
            return kinds[i].advice;
    return NULL;
}

/* Takes a line with those that continue it, without its comment and the spaces around it. The parts are joined in
 * place. */
static const char *take_line(char **rest, size_t *number)
{
    char *line = *rest;
    size_t length = 0;
    for (bool continues = true; continues && *rest; ++*number) {
        char *part = strsep(rest, "\n"), *end = part;
        while (*end && !(*end == '#' && (end == part || is_in(end[-1], " \t"))))
            end++;
        while (end > part && is_in(end[-1], " \t"))
            end--;
        continues = end > part && end[-1] == '\\';
        memmove(line + length, part, (size_t)(end - continues - part));
        length += (size_t)(end - continues - part);
    }
    line[length] = '\0';
    return line + strspn(line, " \t");
}

/* Takes one word, which may have quotes. "" at the end of the line. */
static const char *take_word(struct arena *arena, const char **rest)
{
    struct text word = {0};
    char quote = 0;
    for (*rest += strspn(*rest, " \t"); **rest && (quote || !is_in(**rest, " \t")); ++*rest) {
        if (quote ? **rest == quote : is_in(**rest, "\"'"))
            quote = quote ? '\0' : **rest;
        else
            text_add_bytes(&word, *rest, 1);
    }
    return text_to_arena(arena, &word);
}

struct file_option {
    const char *name;  /* in its long form */
    const char *value; /* NULL for a flag */
};

/* Takes "-r FILE", "-rFILE", "--requirement FILE" or "--requirement=FILE". */
static struct file_option take_option(struct arena *arena, const char **rest)
{
    static const char *const short_forms[][2] = {{"-r", "--requirement"},
                                                 {"-c", "--constraint"},
                                                 {"-e", "--editable"},
                                                 {"-f", "--find-links"},
                                                 {"-i", "--index-url"}};
    const char *word = take_word(arena, rest), *equals = strchr(word, '=');
    struct file_option option = {arena_strndup(arena, word, strcspn(word, "=")), equals ? equals + 1 : NULL};
    for (size_t i = 0; i < COUNT_OF(short_forms); i++)
        if (starts_with(word, short_forms[i][0]))
            option = (struct file_option){short_forms[i][1], word[2] ? word + 2 : NULL};
    *rest += strspn(*rest, " \t");
    if (!option.value && **rest && **rest != '-')
        option.value = take_word(arena, rest);
    *rest += strspn(*rest, " \t");
    return option;
}

static const char *file_url(struct arena *arena, const char *path)
{
    struct text url = {0};
    text_add(&url, "file://");
    for (; *path; path++)
        text_addf(&url, isalnum((unsigned char)*path) || is_in(*path, "/._-") ? "%c" : "%%%02X", (unsigned char)*path);
    return text_to_arena(arena, &url);
}

static const char *beside(struct arena *arena, const char *file, const char *path)
{
    return *path == '/' ? path : arena_printf(arena, "%.*s%s", (int)(file_name_of(file) - file), file, path);
}

/* Options that would allow a build or demand hashes are dropped. The installer judges any that are unknown. */
static const char *add_option(struct arena *arena, struct requirements_source file, struct file_option option,
                              struct requirement_lines *lines)
{
    struct piece name = piece_of(option.name);
    if (piece_matches(name, PATTERNS("--requirement", "--constraint"))) {
        if (!option.value || strstr(option.value, "://"))
            return arena_printf(arena, "%s: %s needs the path of a saved file", file.path, option.name);
        bool constrains = file.constrains || same_string(option.name, "--constraint");
        return read_file(
            arena, (struct requirements_source){beside(arena, file.path, option.value), constrains, file.depth + 1},
            lines);
    }
    const char *local = option.value && same_string(option.name, "--find-links")
                            ? real_path(arena, beside(arena, file.path, option.value))
                            : NULL;
    const char *value = local ? file_url(arena, local) : option.value;
    lines->prefers_wheels |= same_string(option.name, "--prefer-binary") ||
                             (same_string(option.name, "--only-binary") && same_string(value, ":all:"));
    if (same_string(option.name, "--no-binary") && !same_string(value, ":none:"))
        xstrings_addf(arena, &lines->from_source, "--no-binary %s", value ? value : "");
    else if (!piece_matches(name, PATTERNS("--*-binary", "--require-hashes", "--use-feature")))
        xstrings_add(arena, &lines->settings, value ? arena_printf(arena, "%s=%s", option.name, value) : option.name,
                     NULL);
    return NULL;
}

/* An editable requirement takes the rest of its line, which is shown as it was `written`. */
static const char *add_options(struct arena *arena, struct requirements_source file, const char *line,
                               const char *written, struct requirement_lines *lines)
{
    const char *error = NULL;
    while (*line && !error && !(error = count_entry(arena, file.path, lines))) {
        struct file_option option = take_option(arena, &line);
        if (same_string(option.name, "--editable")) {
            xstrings_add(arena, &lines->from_source, written, NULL);
            break;
        }
        error = *option.name == '-' ? add_option(arena, file, option, lines)
                                    : arena_printf(arena, "%s: '%s' has a word that is no option", file.path, written);
    }
    return error;
}

/* The requirement in a line, without the options that may follow it. */
static char *requirement_in_line(struct arena *arena, const char *line)
{
    size_t length = 0;
    while (line[length] && !(is_in(line[length], " \t") && starts_with(line + length + 1, "--")))
        length++;
    return arena_strndup(arena, line, length);
}

/* Up to 24.0, pip reads ">=1.0.*" as ">=1.0". */
static const char *without_needless_stars(char *requirement)
{
    for (char *bound = requirement; (bound = strpbrk(bound, "<>")); bound++) {
        char *star = bound + strcspn(bound, "*,;");
        if (*star == '*' && star[-1] == '.')
            memmove(star - 1, star + 1, strlen(star));
    }
    return requirement;
}

/* `pip freeze` writes "NAME @ file://PATH" for each of conda's packages, with a path on the machine that built it. */
static bool names_absent_path(struct arena *arena, const char *line)
{
    const char *url = strstr(line, "@ file:///"), *path = url ? url + strlen("@ file://") : NULL;
    path = path ? arena_strndup(arena, path, strcspn(path, " #")) : NULL;
    return path && !strchr(path, '%') && !strchr(line, ';') && !path_exists(path);
}

static bool names_wheel(const char *requirement)
{
    const char *end = strstr(requirement, ".whl");
    return end && (!end[strlen(".whl")] || is_in(end[strlen(".whl")], " ;#?["));
}

/* False if the line is no requirement. Hashes are left out, because pip would then demand one for every dependency. */
static bool add_requirement(struct arena *arena, bool constrains, const char *line, struct requirement_lines *lines)
{
    const char *text = without_needless_stars(requirement_in_line(arena, line));
    struct piece first_word = {text, strcspn(text, " \t;[")};
    bool is_archive =
        piece_matches(first_word, PATTERNS("*.tar", "*.tar.*", "*.tgz", "*.tbz", "*.txz", "*.tlz", "*.zip"));
    if (names_wheel(text) || (!is_archive && requirement_parse(arena, text, &(struct requirement){0})))
        xstrings_add(arena, constrains ? &lines->constraints : &lines->requirements, text, NULL);
    else if (is_archive || *text == '.' || strpbrk(text, "/@"))
        xstrings_add(arena, &lines->from_source, text, NULL);
    else
        return false;
    return true;
}

static const char *add_line(struct arena *arena, struct requirements_source file, const char *written, size_t number,
                            struct requirement_lines *lines)
{
    const char *line = variables_expand(arena, &lines->expansions, written, MOST_BYTES);
    if (same_string(line, written))
        xstrings_add(arena, &lines->literal, line, NULL);
    else if (lines->expansions.count > 2 * (size_t)MOST_EXPANSIONS)
        return over_budget(arena, file.path, MOST_EXPANSIONS, "different words with variables");
    else if (!line || (lines->bytes_used += strlen(line)) > MOST_BYTES)
        return over_budget(arena, file.path, MOST_BYTES >> 20, "MiB");
    if (*line == '-')
        return add_options(arena, file, line, written, lines);
    if (!file.constrains && names_absent_path(arena, line))
        return arena_printf(arena,
                            "%s, line %zu: '%.*s' names a path that is not on this machine, as pip freeze does for "
                            "conda's packages; export the list with 'pip list --format=freeze', or give the "
                            "environment itself",
                            file.path, number, (int)strcspn(written, "#"), written);
    if (!add_requirement(arena, file.constrains, line, lines))
        return arena_printf(arena, "%s, line %zu: '%s' is not a requirement, such as torch==2.5.1", file.path, number,
                            written);
    return count_entry(arena, file.path, lines);
}

static const char *read_file(struct arena *arena, struct requirements_source file, struct requirement_lines *lines)
{
    if (file.depth > DEEPEST_INCLUDE)
        return arena_printf(arena, "%s includes itself", file.path);
    if (++lines->files_used > MOST_FILES)
        return over_budget(arena, file.path, MOST_FILES, "files");
    struct text bytes = {0};
    int failure = input_read(file.path, MOST_BYTES - lines->bytes_used, &bytes);
    lines->bytes_used += bytes.length;
    char *rest = failure ? NULL : decode(arena, &bytes);
    text_free(&bytes);
    if (failure == EFBIG)
        return over_budget(arena, file.path, MOST_BYTES >> 20, "MiB");
    if (!rest)
        return arena_printf(arena, "%s: cannot read it: %s", file.path, failure ? strerror(failure) : "it is not text");
    normalise_spaces(rest);
    const char *error = export_for(arena, rest);
    if (error)
        return arena_printf(arena, "%s is not a requirements file but %s", file.path, error);
    for (size_t number = 0; rest && !error;) {
        const char *line = take_line(&rest, &number);
        error = *line ? add_line(arena, file, line, number, lines) : NULL;
    }
    return error;
}
/* NOLINTEND(misc-no-recursion) */

const char *requirements_read(struct arena *arena, const char *path, struct requirement_lines *lines)
{
    const char *error = read_file(arena, (struct requirements_source){.path = path}, lines);
    return error ? variables_restore(arena, &lines->expansions, error) : NULL;
}

const char *why_nothing_to_read(struct arena *arena, const struct requirement_lines *lines)
{
    return arena_printf(arena, "no requirement was read: %s",
                        lines->from_source.count
                            ? "each is built from source, so its code depends on the build; install "
                              "them, and give the environment"
                        : lines->requirements.count ? "no marker holds for this Python"
                                                    : "the file has none");
}

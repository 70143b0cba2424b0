#include "host/script.h"

#include "base/util.h"

/* Python's short options that take no value. */
#define PYTHON_FLAGS "bBdEiIOPqRsSuvx"

/* ".py" is absent, because only Python runs such a script. After another program, the word is data. */
static const char *const script_endings[] = {".jl", ".js", ".mjs", ".rb", ".pl", ".lua", ".R", ".sh", NULL};

/* Accepts the stem with a version and the letters of a build: python, python3.14t, pypy3. */
static bool is_versioned(const char *name, const char *stem)
{
    if (!starts_with(name, stem))
        return false;
    const char *rest = name + strlen(stem);
    rest += strspn(rest, DIGITS ".");
    return rest[strspn(rest, "dmtu")] == '\0';
}

static bool is_module_name(const char *word)
{
    return is_in(word[0], LOWER UPPER "_") && word[strspn(word, LOWER UPPER DIGITS "_.-")] == '\0';
}

size_t plain_path_length(const char *word)
{
    /* An absolute path may hold '@', as in /home/ada@example.org. Elsewhere it may end a login. */
    const char *signs = word[0] == '/' ? "/._-+~@" : "/._-+~";
    size_t length = 0;
    while (is_in(word[length], LOWER UPPER DIGITS) || is_in(word[length], signs) || (unsigned char)word[length] > 0x7f)
        length++;
    return length;
}

/* Word `at` is "-m", "-um" or "-mpkg", and `attached` is what follows its m. */
static void find_module(const struct strings *command, size_t at, const char *attached, enum word_role *roles)
{
    if (!*attached)
        roles[at++] = WORD_NAMES_CODE;
    if (at == command->count || !is_module_name(*attached ? attached : command->items[at]))
        return;
    roles[at++] = WORD_NAMES_CODE;
    /* A module such as pdb takes a script as its first word. */
    const char *next = at < command->count ? command->items[at] : "";
    if (*next != '-' && !next[plain_path_length(next)] && ends_with(next, ".py"))
        roles[at] = WORD_NAMES_CODE;
}

static void search_python(const struct strings *command, enum word_role *roles)
{
    for (size_t at = 1; at < command->count; at++) {
        const char *word = command->items[at];
        if (word[0] != '-' || !word[1]) {
            roles[at] = strpbrk(word, "=?\n") || strstr(word, "://") ? WORD_ARGUMENT : WORD_NAMES_CODE;
            return;
        }
        const char *option = word + 1 + strspn(word + 1, PYTHON_FLAGS);
        if (*option == 'm')
            find_module(command, at, option + 1, roles);
        if (*option == 'c' && !option[1] && at + 1 < command->count)
            roles[at + 1] = WORD_PROGRAM_TEXT;
        if (is_in(*option, "mc"))
            return;
        if (!*option || strcmp(word, "--") == 0)
            roles[at] = WORD_NAMES_CODE;
        else if (!option[1] || (*option == '-' && !strchr(option, '=')))
            at++; /* the option's value */
    }
}

void script_find(const struct strings *command, enum word_role *roles)
{
    if (command->count < 2)
        return;
    const char *name = file_name_of(command->items[0]), *word = command->items[1];
    if (is_versioned(name, "python") || is_versioned(name, "platform-python") || is_versioned(name, "pypy"))
        search_python(command, roles);
    if (*word != '-' && !word[plain_path_length(word)] && matches_any(ends_with, word, script_endings))
        roles[1] = WORD_NAMES_CODE;
}

#include "kimgshim/report/arguments.h"

#include "base/util.h"
#include "catalog/variables.h"
#include "host/secrets.h"
#include "kimgshim/report/script.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define SPACES " \t\r\n"

enum {
    MOST_DIGITS = 9,          /* a longer number may be an account or a key */
    LONGEST_NAME_PART = 24,   /* between two separators of an option's name */
    LONGEST_SHORT_OPTION = 3, /* letters, as in llama.cpp's -ngl */
};

/* A number after these names may be a password or a one-time code. */
static const char *const private_number_names[] = {"p", "P", "code", "account", "user", "login"};

/* Counts the digits from the first to the last that is not 0. */
static size_t significant_digits(const char *start, const char *end)
{
    size_t count = 0, seen = 0;
    for (const char *at = start + strspn(start, "0."); at < end; at++) {
        seen += *at != '.';
        count = is_in(*at, "0.") ? count : seen;
    }
    return count;
}

/* Accepts 8, -1, 0.5 and 3e-4. */
static bool is_plain_number(const char *word)
{
    const char *start = word + is_in(word[0], "+-"), *end = start + strspn(start, DIGITS);
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    if (start + (*start == '.') == end || significant_digits(start, end) > MOST_DIGITS)
        return false;
    if (!is_in(*end, "eE"))
        return *end == '\0';
    const char *exponent = end + 1 + is_in(end[1], "+-");
    size_t length = strspn(exponent, DIGITS);
    return length >= 1 && length <= 2 && exponent[length] == '\0';
}

/* Returns the position after one part of an option's name: "batch", "fp16", "e2e", "batchSize" or "N". */
static const char *past_name_part(const char *at)
{
    if (is_in(at[0], UPPER) && !is_in(at[1], LOWER))
        return at + 1;
    at += strspn(at, LOWER);
    size_t digits = strspn(at, DIGITS);
    if (digits)
        return digits <= 4 ? at + digits + strspn(at + digits, LOWER) : at;
    while (is_in(at[0], UPPER) && strspn(at + 1, LOWER))
        at += 1 + strspn(at + 1, LOWER);
    return at;
}

/* Whether the text up to '=' or the end is spelt as people spell options. A random secret rarely is. */
static bool is_long_option_name(const char *name)
{
    for (const char *end;; name = end + 1) {
        end = past_name_part(name);
        if (end == name || end - name > LONGEST_NAME_PART)
            return false;
        if (!is_in(*end, "-_."))
            return !*end || *end == '=';
    }
}

/* The length of the option's name at the start of the word, with its dashes; 0 if the word is not an option. Only the
 * first letter of a long word with one dash is taken as the name, because the rest may be its value: -pVALUE. */
static size_t option_length(const char *word)
{
    if (starts_with(word, "--"))
        return is_long_option_name(word + 2) ? strcspn(word, "=") : 0;
    if (word[0] != '-' || !is_in(word[1], LOWER UPPER))
        return 0;
    size_t letters = strspn(word + 1, LOWER);
    return letters && letters <= LONGEST_SHORT_OPTION && !word[1 + letters] ? 1 + letters : 2;
}

static bool has_private_numbers(const char *name, size_t length)
{
    size_t start = length;
    while (start && !is_in(name[start - 1], "-_."))
        start--;
    for (size_t i = 0; i < COUNT_OF(private_number_names); i++) {
        const char *last_word = private_number_names[i];
        /* A single letter must be the whole name, since --top-p is no secret. */
        if (length - start == strlen(last_word) && starts_with(name + start, last_word) && (last_word[1] || start == 1))
            return true;
    }
    return is_secret_name(name, length);
}

/* What the words so far say about the next one. */
struct word_context {
    bool expects_value;   /* the previous word was an option without a value */
    bool expects_secret;  /* that option had a name such as --password */
    bool private_numbers; /* the latest option, or a word after it, makes numbers secret */
    bool after_options;   /* "--" has ended the options */
};

static const char *show_option(struct arena *arena, const char *word, size_t length, bool may_be_value)
{
    if (!word[length])
        return word;
    const char *value = word + length + (word[length] == '=');
    if (is_plain_number(value) && !has_private_numbers(word, length))
        return word;
    if (may_be_value && word[1] != '-')
        return SECRET_MASK;
    return arena_printf(arena, "%.*s" SECRET_MASK, (int)(value - word), word);
}

/* Returns the word as it may be shown, and moves the context past it. NULL when memory ran out. */
static const char *show_argument(struct arena *arena, struct word_context *context, const char *word)
{
    struct word_context before = *context;
    size_t length = before.after_options ? 0 : option_length(word), name_length = strcspn(word, "=");
    bool has_no_value = word[0] == '-' && !word[name_length] && !is_plain_number(word);
    context->expects_value = has_no_value;
    context->expects_secret = has_no_value && is_secret_name(word, name_length);
    if (length && !before.expects_secret)
        context->private_numbers = false;
    context->private_numbers |= has_private_numbers(word, name_length);
    context->after_options |= strcmp(word, "--") == 0;

    if (before.expects_secret)
        return SECRET_MASK;
    if (length)
        return show_option(arena, word, length, before.expects_value);
    /* The shim writes "..." where it cut a long command off. */
    bool is_mark = strcmp(word, "--") == 0 || strcmp(word, "-") == 0 || strcmp(word, "...") == 0;
    return is_mark || (is_plain_number(word) && !before.private_numbers) ? word : SECRET_MASK;
}

/* A program that sets its title can put a whole command in its first word. Returns the length of the program's name. */
static size_t program_length(const char *first, const char *program)
{
    size_t length = strlen(first), last_space = length;
    while (last_space && !is_in(first[last_space - 1], SPACES))
        last_space--;
    /* Spaces that are also in the executable's path belong to the name. */
    size_t start = program && strncmp(first, program, last_space) == 0 ? last_space : 0;
    length = start + strcspn(first + start, SPACES "=?");
    const char *scheme = strstr(first, "://");
    return scheme && (size_t)(scheme - first) < length ? (size_t)(scheme - first) : length;
}

/* The patterns are applied too, because an older release may have saved the report, and a token may look like a name.
 */
static void add_masked(struct arena *arena, struct strings *list, const char *word)
{
    if (word && (word = mask_secrets(arena, word)))
        strings_add(arena, list, word);
}

struct strings arguments_hide(struct arena *arena, const struct strings *command, const char *program)
{
    struct strings shown = {0};
    enum word_role *roles = command->count ? arena_alloc(arena, command->count, sizeof *roles) : NULL;
    if (!roles)
        return shown;
    const char *first = command->items[0];
    size_t length = program_length(first, program);
    add_masked(arena, &shown, arena_strndup(arena, first, length));
    if (first[length]) {
        strings_add(arena, &shown, SECRET_MASK);
        return shown;
    }
    script_find(command, roles);
    struct word_context context = {0};
    for (size_t i = 1; i < command->count; i++) {
        const char *word = command->items[i];
        if (roles[i] == WORD_ARGUMENT)
            word = show_argument(arena, &context, word);
        else if (roles[i] == WORD_PROGRAM_TEXT || context.expects_secret)
            word = SECRET_MASK;
        if (roles[i] != WORD_ARGUMENT)
            context = (struct word_context){0};
        add_masked(arena, &shown, word);
    }
    return shown;
}

static bool is_known_variable(const char *name, size_t length)
{
    for (const struct known_variable *known = NULL; (known = variable_next(known, VARIABLE_ANY));)
        if (strlen(known->name) == length && starts_with(name, known->name))
            return true;
    return false;
}

struct strings variables_hide(struct arena *arena, const struct strings *variables)
{
    struct strings shown = {0};
    for (size_t i = 0; i < variables->count; i++) {
        const char *variable = variables->items[i];
        size_t length = strcspn(variable, "=");
        const char *value = variable + length + (variable[length] == '=');
        bool safe = !*value || is_plain_number(value) || is_known_variable(variable, length);
        add_masked(arena, &shown, safe ? variable : arena_printf(arena, "%.*s=" SECRET_MASK, (int)length, variable));
    }
    return shown;
}

#include "host/arguments.h"

#include "base/util.h"
#include "catalog/variables.h"
#include "host/script.h"
#include "host/secrets.h"

enum {
    LONGEST_NAME_PART = 31,   /* between two separators of an option's name */
    LONGEST_NAME_WORD = 15,   /* small letters in a row */
    LONGEST_NAME_NUMBER = 4,  /* digits in a row */
    FEW_PIECES = 4,           /* as in resnet50v2 */
    USUAL_PIECE_LENGTH = 3,   /* the least average, in a name with more pieces */
    LONGEST_SHORT_OPTION = 3, /* letters, as in llama.cpp's -ngl */
    MOST_DIGITS = 9,          /* a longer number may be an account or a key */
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

/* A piece is a number or a word: "noTF32" has "no", "TF" and "32". A random token has many short pieces. */
static bool is_name_part(const char *part, size_t length)
{
    size_t pieces = 0;
    for (size_t i = 0; i < length; pieces++) {
        size_t digits = strspn(part + i, DIGITS), capitals = strspn(part + i, UPPER);
        size_t letters = strspn(part + i + capitals, LOWER);
        if (digits > LONGEST_NAME_NUMBER || letters > LONGEST_NAME_WORD)
            return false;
        i += digits ? digits : capitals + letters;
    }
    return length && length <= LONGEST_NAME_PART && (pieces <= FEW_PIECES || pieces * USUAL_PIECE_LENGTH <= length);
}

/* Whether the text up to '=' or the end is spelt as people spell options. A random secret rarely is. */
static bool is_long_option_name(const char *name)
{
    for (const char *end;; name = end + 1) {
        end = name + strspn(name, LOWER UPPER DIGITS);
        if (!is_name_part(name, (size_t)(end - name)))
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
    return secrecy_of_name(name, length) == SECRECY_ALL;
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
    context->expects_value = has_no_value && !ends_with(word, SECRET_MASK);
    context->expects_secret = has_no_value && secrecy_of_name(word, name_length) != SECRECY_NONE;
    if (length && !before.expects_secret)
        context->private_numbers = false;
    context->private_numbers |= has_private_numbers(word, name_length);
    context->after_options |= strcmp(word, "--") == 0;

    if (before.expects_secret && !is_plain_number(word))
        return SECRET_MASK;
    if (length)
        return show_option(arena, word, length, before.expects_value);
    /* The shim writes "..." where it cut a long command off. */
    bool is_mark = strcmp(word, "--") == 0 || strcmp(word, "-") == 0 || strcmp(word, "...") == 0;
    return is_mark || (is_plain_number(word) && !before.private_numbers) ? word : SECRET_MASK;
}

/* A program that sets its title can put any text in its first word. Returns the length of the program's name. */
static size_t program_length(const char *first, const char *program)
{
    /* Spaces and punctuation that are also in the executable's path belong to the name. */
    size_t length = 0;
    while (program && first[length] && first[length] == program[length])
        length++;
    size_t plain = plain_path_length(first);
    length = plain >= length ? plain : length + plain_path_length(first + length);
    /* Ray and vLLM name a worker like this: ray::Worker.train. */
    if (starts_with(first + length, "::"))
        length += 2 + strspn(first + length + 2, LOWER UPPER DIGITS "_.");
    return length;
}

/* Hides words in place, and returns whether any changed. */
static bool hide_words(struct arena *arena, struct strings *command, enum word_role *roles)
{
    memset(roles, 0, command->count * sizeof *roles);
    script_find(command, roles);
    struct word_context context = {0};
    bool changed = false;
    for (size_t i = 1; i < command->count; i++) {
        const char *word = command->items[i];
        if (roles[i] == WORD_ARGUMENT)
            word = show_argument(arena, &context, word);
        else if (roles[i] == WORD_PROGRAM_TEXT || context.expects_secret)
            word = SECRET_MASK;
        if (roles[i] != WORD_ARGUMENT)
            context = (struct word_context){0};
        word = word ? word : SECRET_MASK; /* memory ran out */
        changed |= !same_string(word, command->items[i]);
        command->items[i] = word;
    }
    return changed;
}

struct strings arguments_hide(struct arena *arena, const struct strings *command, const char *program)
{
    struct strings shown = {0};
    enum word_role *roles = command->count ? arena_alloc(arena, command->count, sizeof *roles) : NULL;
    if (!roles)
        return shown;
    const char *first = command->items[0];
    size_t length = program_length(first, program);
    bool copied = (!length && *first) || strings_add(arena, &shown, arena_strndup(arena, first, length));
    if (first[length])
        copied &= strings_add(arena, &shown, SECRET_MASK);
    for (size_t i = 1; copied && !first[length] && i < command->count; i++)
        copied = strings_add(arena, &shown, command->items[i]);
    /* Hiding a word can change how the next words are read. It is repeated until nothing changes, so that hiding the
     * saved command again gives the same result. */
    while (copied && !first[length] && hide_words(arena, &shown, roles)) {
    }
    return copied ? shown : (struct strings){0};
}

struct strings variables_hide(struct arena *arena, const struct strings *variables)
{
    struct strings shown = {0};
    for (size_t i = 0; i < variables->count; i++) {
        const char *variable = variables->items[i];
        size_t length = strcspn(variable, "=");
        const char *value = variable + length + (variable[length] == '=');
        bool safe = !*value || variable_is_known(variable) ||
                    (is_plain_number(value) && secrecy_of_name(variable, length) != SECRECY_ALL);
        strings_add(arena, &shown, safe ? variable : arena_printf(arena, "%.*s=" SECRET_MASK, (int)length, variable));
    }
    return shown;
}

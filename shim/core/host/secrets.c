#include "host/secrets.h"

#include "base/text.h"
#include "base/util.h"

#include <strings.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define NAME_LETTERS LOWER UPPER DIGITS "_-."
#define SPACES " \t\r\n"

/* A word of a name is secret if it ends like this, as "apikey" and "dbpass" do. A plural counts too. */
static const char *const secret_endings[] = {
    "token",  "secret", "password",      "passwd", "passphrase", "pass",      "pwd",       "credential", "apikey",
    "cookie", "bearer", "authorization", "dsn",    "signature",  "accesskey", "secretkey", "passcode",   "webhook",
};
static const char *const secret_words[] = {"key", "pw", "auth", "sig", "pat", "jwt", "cred", "otp", "totp", "mfa"};
static const char *const ordinary_endings[] = {"tokens", "bypass"};

/* How the tokens of common services begin. */
static const char *const token_starts[] = {"hf_",   "sk-",   "sk_",    "ghp_", "gho_", "ghs_",   "ghu_",
                                           "glpat", "xox",   "AKIA",   "ASIA", "AIza", "eyJ",    "github_pat_",
                                           "pypi-", "ya29.", "nvapi-", "gsk_", "r8_",  "wandb_v"};

enum {
    SHORTEST_TOKEN = 16,
    SHORTEST_RANDOM_RUN = 32,
    LONGEST_WORD = 32,
    MOST_DIGITS = 9, /* a longer number may be an account or a key */
};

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

bool is_plain_number(const char *word)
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

static bool is_listed_as_secret(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(secret_endings); i++)
        if (ends_with(word, secret_endings[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(secret_words); i++)
        if (strcmp(word, secret_words[i]) == 0)
            return true;
    return false;
}

static enum secrecy secrecy_of_word(const char *start, size_t length, bool is_last)
{
    char word[LONGEST_WORD + 1] = {0};
    size_t skipped = length > LONGEST_WORD ? length - LONGEST_WORD : 0;
    for (size_t i = skipped; i < length; i++)
        word[i - skipped] = (char)(start[i] | 0x20);
    for (size_t i = 0; i < COUNT_OF(ordinary_endings); i++)
        if (ends_with(word, ordinary_endings[i]))
            return SECRECY_NONE;
    if (ends_with(word, "s") && !ends_with(word, "ss"))
        word[length - skipped - 1] = '\0';
    if (!is_listed_as_secret(word))
        return SECRECY_NONE;
    /* Models have tokens and keys too, as in --pad-token-id and --num_key_value_heads. */
    return !is_last && (strcmp(word, "token") == 0 || strcmp(word, "key") == 0) ? SECRECY_TEXT : SECRECY_ALL;
}

/* "pin" counts only as the last word, so --sim-pin is secret, and --pin-memory is not. */
static bool ends_with_pin(const char *name, size_t length)
{
    size_t start = length - strlen("pin");
    return length >= strlen("pin") && strncasecmp(name + start, "pin", strlen("pin")) == 0 &&
           (start == 0 || !is_in(name[start - 1], LOWER UPPER));
}

/* Words end at anything but a letter, and where camelCase begins a new one. */
enum secrecy secrecy_of_name(const char *name, size_t length)
{
    /* A final "value" says nothing, so --token-value is read as --token. */
    if (length > strlen("value") && strncasecmp(name + length - strlen("value"), "value", strlen("value")) == 0)
        length -= strlen("value");
    while (length && !is_in(name[length - 1], LOWER UPPER))
        length--;
    if (ends_with_pin(name, length))
        return SECRECY_ALL;
    enum secrecy highest = SECRECY_NONE;
    for (size_t i = 0, start = 0; i <= length; i++) {
        bool letter = i < length && is_in(name[i], LOWER UPPER);
        if (letter && !(i > 0 && is_in(name[i], UPPER) && is_in(name[i - 1], LOWER)))
            continue;
        enum secrecy secrecy = i > start ? secrecy_of_word(name + start, i - start, i == length) : SECRECY_NONE;
        highest = secrecy > highest ? secrecy : highest;
        start = letter ? i : i + 1;
    }
    return highest;
}

static bool has_any(const char *start, size_t length, const char *set)
{
    for (size_t i = 0; i < length; i++)
        if (is_in(start[i], set))
            return true;
    return false;
}

enum word_place {
    PLACE_TEXT,
    PLACE_PATH,
    PLACE_URL, /* in the path of a URL */
};

static bool looks_like_token(const char *word, size_t length, enum word_place place)
{
    /* A known prefix is not enough: "hf_model_directory" has one, but no run of random-looking characters. */
    bool noisy = false;
    for (size_t i = 0, run; i < length; i += run + 1) {
        run = strspn(word + i, LOWER UPPER DIGITS);
        bool digits = has_any(word + i, run, DIGITS), upper = has_any(word + i, run, UPPER);
        bool lower = has_any(word + i, run, LOWER);
        /* A long random run in a path is not masked, because paths often hold hashes. */
        if (place == PLACE_TEXT && run >= SHORTEST_RANDOM_RUN && digits && (upper || lower))
            return true;
        /* The key of a webhook is part of its URL. A hash differs from it by having letters of only one case. */
        if (place == PLACE_URL && run >= SHORTEST_TOKEN && digits && upper && lower)
            return true;
        noisy |= run >= SHORTEST_TOKEN || (run >= SHORTEST_TOKEN / 2 && digits + upper + lower >= 2);
    }
    for (size_t i = 0; noisy && length >= SHORTEST_TOKEN && i < COUNT_OF(token_starts); i++)
        if (starts_with(word + strspn(word, "-"), token_starts[i]))
            return true;
    return false;
}

/* The length of what stands between a secret name and its value, or 0 if no value follows. */
static size_t separator_length(const char *name, size_t length)
{
    const char *end = name + length, *sign = end + strspn(end, "\"'\\]");
    sign += strspn(sign, " ");
    if (*sign == '=' || *sign == ':')
        return (size_t)(sign + 1 - end) + strspn(sign + 1, " ");
    size_t spaces = strspn(end, SPACES);
    bool takes_next_word = name[0] == '-' || starts_with(name, "Bearer ");
    return takes_next_word && !starts_with(end + spaces, "--") ? spaces : 0;
}

/* Masks the value at the start of `value`, keeping its quotes, and returns what follows. A value without quotes stops
 * at one of `ends`. */
static const char *mask_value(struct text *out, const char *value, const char *ends)
{
    size_t opening = strspn(value, "\\");
    char quote[] = {is_in(value[opening], "\"'") ? value[opening] : '\0', '\0'};
    if (*quote) {
        text_add_bytes(out, value, opening + 1);
        value += opening + 1;
    }
    size_t length = strcspn(value, *quote ? quote : ends);
    if (length)
        text_add(out, SECRET_MASK);
    return value + length;
}

/* After "://": masks "user:password@" if it is there, and returns what follows. */
static const char *mask_login(struct text *out, const char *authority)
{
    size_t length = strcspn(authority, "/" SPACES);
    /* A password that was not escaped can hold a slash. */
    const char *colon = memchr(authority, ':', length);
    if (colon && colon + 1 + strspn(colon + 1, DIGITS) != authority + length)
        length = strcspn(authority, SPACES);
    const char *at = memrchr(authority, '@', length);
    if (!at)
        return authority;
    text_add(out, SECRET_MASK);
    return at;
}

/* Handles the run of NAME_LETTERS at `word`, which is within `text`, and returns what follows. */
static const char *mask_word(struct text *out, const char *text, const char *word, size_t length, bool in_url)
{
    bool in_path = word[length] == '/' || (word > text && word[-1] == '/');
    if (looks_like_token(word, length, !in_path ? PLACE_TEXT : in_url ? PLACE_URL : PLACE_PATH))
        text_add(out, SECRET_MASK);
    else
        text_add_bytes(out, word, length);
    enum secrecy secrecy = in_path ? SECRECY_NONE : secrecy_of_name(word, length);
    size_t separator = secrecy != SECRECY_NONE ? separator_length(word, length) : 0;
    const char *value = word + length + separator;
    if (!separator || (secrecy == SECRECY_TEXT && is_plain_number(value)))
        return word + length;
    text_add_bytes(out, word + length, separator);
    /* In --password=..., the shell has already taken the quotes away, and spaces belong to the value. */
    if (word == text && word[length] == '=' && (word[0] == '-' || !strchr(value, ';')) && *value) {
        text_add(out, SECRET_MASK);
        return value + strlen(value);
    }
    /* The value of an HTTP header can have several words, as in "Authorization: Token abc". */
    bool has_words = word[length] == ':' || starts_with(value, "Bearer ") || starts_with(value, "Basic ");
    return mask_value(out, value, has_words ? "\"'\r\n" : SPACES);
}

const char *mask_secrets(struct arena *arena, const char *text)
{
    struct text out = {0};
    bool in_url = false;
    for (const char *rest = text; *rest;) {
        size_t length = strspn(rest, NAME_LETTERS);
        if (length) {
            rest = mask_word(&out, text, rest, length, in_url);
        } else if (starts_with(rest, "://")) {
            text_add(&out, "://");
            rest = mask_login(&out, rest + 3);
            in_url = true;
        } else {
            in_url &= !is_in(*rest, SPACES);
            text_add_bytes(&out, rest++, 1);
        }
    }
    return text_to_arena(arena, &out);
}

const char *mask_argument(struct arena *arena, enum secret_position *position, const char *argument)
{
    bool first = !starts_with(argument, "--") &&
                 (*position == SECRET_FIRST_VALUE || (*position == SECRET_FIRST_TEXT && !is_plain_number(argument)));
    /* An option may take several secrets. An option, a script or a URL ends the list. */
    bool later = *position == SECRET_LATER_VALUE && argument[0] != '-' && !ends_with(argument, ".py") &&
                 !strstr(argument, "://");
    size_t length = strspn(argument, NAME_LETTERS);
    enum secrecy secrecy = argument[0] == '-' && !argument[length] ? secrecy_of_name(argument, length) : SECRECY_NONE;
    if (secrecy != SECRECY_NONE)
        *position = secrecy == SECRECY_ALL ? SECRET_FIRST_VALUE : SECRET_FIRST_TEXT;
    else
        *position = first || later ? SECRET_LATER_VALUE : SECRET_NONE;
    return first || later ? SECRET_MASK : mask_secrets(arena, argument);
}

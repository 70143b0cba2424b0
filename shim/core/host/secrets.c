#include "host/secrets.h"

#include "base/util.h"

#include <strings.h>

/* A word of a name is secret if it ends like this, as "apikey" and "dbpass" do. A plural counts too. */
static const char *const secret_endings[] = {
    "token",    "secret",  "password", "passwd",        "passphrase", "pass",      "pwd",       "credential",
    "apikey",   "cookie",  "bearer",   "authorization", "dsn",        "signature", "accesskey", "secretkey",
    "passcode", "webhook", NULL,
};
static const char *const secret_words[] = {"key",  "pw",  "auth", "sig", "pat", "jwt",
                                           "cred", "otp", "totp", "mfa", NULL};
static const char *const ordinary_endings[] = {"tokens", "bypass", NULL};

enum {
    LONGEST_WORD = 32
};

static enum secrecy secrecy_of_word(const char *start, size_t length, bool is_last)
{
    char word[LONGEST_WORD + 1] = {0};
    size_t skipped = length > LONGEST_WORD ? length - LONGEST_WORD : 0;
    for (size_t i = skipped; i < length; i++)
        word[i - skipped] = ascii_lower(start[i]);
    if (matches_any(ends_with, word, ordinary_endings))
        return SECRECY_NONE;
    if (ends_with(word, "s") && !ends_with(word, "ss"))
        word[length - skipped - 1] = '\0';
    if (!matches_any(ends_with, word, secret_endings) && !matches_any(same_string, word, secret_words))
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
    /* A final "value" is ignored, so --token-value is read as --token. */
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

/* Parses GPU names and capabilities as people type them. */
#include "kimgshim/common/gpu_option.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/products.h"

#include <stdlib.h>

enum {
    KEY_SIZE = 64,
    MOST_OFFERED = 4,
    MOST_TYPING_ERRORS = 2,
    FIRST_PRODUCT_NUMBER = 300, /* a number such as 750 names a product, not a capability */
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return c >= 'a' && c <= 'z';
}

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_among(const char *word, size_t length, const char *const *words)
{
    for (size_t i = 0; words[i]; i++)
        if (strlen(words[i]) == length && memcmp(word, words[i], length) == 0)
            return true;
    return false;
}

/* The length of the ignored word at `word`, such as "ti", "sxm4" or "80gb"; 0 if the word is significant. */
static size_t ignored_length(const char *word, size_t length)
{
    if (is_digit(word[0]))
        return starts_with(word + length, "gb") && !is_digit(word[length + 2]) ? length + 2 : 0;
    for (const char *const *prefix = product_variant_prefixes; *prefix; prefix++)
        if (starts_with(word, *prefix))
            return length + strspn(word + length, "0123456789e");
    bool starts_a_model = length == 1 && is_digit(word[1]); /* the M of M40 */
    return !starts_a_model && is_among(word, length, ignored_product_words) ? length : 0;
}

/* Reduces a name to the letters and digits that matter: "NVIDIA A100-SXM4-80GB" gives "a100". */
static void make_key(const char *name, bool keep_series, char key[KEY_SIZE])
{
    char plain[2 * KEY_SIZE] = "";
    for (size_t i = 0; name[i] && i < sizeof plain - 1; i++)
        plain[i] = lower(name[i]);
    size_t used = 0;
    for (const char *word = plain; *word;) {
        size_t length = 0;
        while (is_digit(*word) ? is_digit(word[length]) : is_letter(word[length]))
            length++;
        size_t ignored = length ? ignored_length(word, length) : 1;
        /* An M after three digits is kept: the GTX 960M is a different chip from the GTX 960, but the K40m is a K40. */
        if (ignored == 1 && *word == 'm' && used >= 3 && is_digit(key[used - 3]))
            ignored = 0;
        if (!keep_series && is_among(word, length, product_series_words))
            ignored = length;
        if (!ignored && used + length < KEY_SIZE) {
            memcpy(key + used, word, length);
            used += length;
        }
        word += ignored ? ignored : length;
    }
    key[used] = '\0';
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[KEY_SIZE], length = strlen(b);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            size_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[length];
}

/* How well a product's name matches what was typed; smaller is better. */
enum likeness {
    LIKE_EXACTLY = 0,
    LIKE_BUT_FOR_SERIES = 1,
    LIKE_ITS_BEGINNING = 2,
    LIKE_WITH_ERRORS = 3, /* plus the number of errors */
    LIKE_NOTHING = LIKE_WITH_ERRORS + MOST_TYPING_ERRORS + 1,
};

static size_t likeness(const char *typed, const char *product)
{
    char typed_key[KEY_SIZE], product_key[KEY_SIZE];
    make_key(typed, true, typed_key);
    make_key(product, true, product_key);
    if (strcmp(typed_key, product_key) == 0)
        return LIKE_EXACTLY;
    bool begins = *typed_key && strstr(product_key, typed_key);
    size_t errors = edit_distance(typed_key, product_key);
    make_key(typed, false, typed_key);
    make_key(product, false, product_key);
    if (strcmp(typed_key, product_key) == 0 && !starts_with(product, "Quadro"))
        return LIKE_BUT_FOR_SERIES;
    if (begins)
        return LIKE_ITS_BEGINNING;
    size_t short_errors = edit_distance(typed_key, product_key);
    errors = short_errors < errors ? short_errors : errors;
    return errors <= MOST_TYPING_ERRORS && errors < strlen(typed_key) ? LIKE_WITH_ERRORS + errors : LIKE_NOTHING;
}

struct matches {
    struct gpu_choice best[MOST_OFFERED];
    size_t count, likeness;
    bool agree; /* all the matches have one capability, including those that did not fit in `best` */
};

static struct matches find_products(const char *typed)
{
    struct matches matches = {.likeness = LIKE_NOTHING};
    size_t count;
    const struct gpu_arch *archs = gpu_archs(&count);
    for (size_t i = count; i-- > 0;) {
        for (const gpu_product *name = archs[i].products; **name; name++) {
            size_t like = likeness(typed, *name);
            if (like == LIKE_NOTHING || like > matches.likeness)
                continue;
            if (like < matches.likeness)
                matches = (struct matches){.likeness = like, .agree = true};
            if (matches.count < MOST_OFFERED)
                matches.best[matches.count++] = (struct gpu_choice){.sm = archs[i].sm, .product = *name};
            matches.agree &= archs[i].sm == matches.best[0].sm;
        }
    }
    return matches;
}

/* "RTX 8000" can only be the Quadro, while "RTX 6000" can be two cards. */
static bool is_unambiguous(const char *typed, const struct matches *matches)
{
    if (!matches->agree || matches->likeness > LIKE_ITS_BEGINNING)
        return false;
    if (matches->likeness < LIKE_ITS_BEGINNING)
        return true;
    char typed_key[KEY_SIZE], product_key[KEY_SIZE];
    make_key(typed, false, typed_key);
    make_key(matches->best[0].product, false, product_key);
    return strcmp(typed_key, product_key) == 0;
}

static bool parse_product(const char *text, struct gpu_choice *gpu, struct text *error)
{
    struct matches matches = find_products(text);
    if (is_unambiguous(text, &matches)) {
        *gpu = matches.best[0];
        return true;
    }
    bool ambiguous = matches.count > 1 && matches.likeness <= LIKE_ITS_BEGINNING;
    text_addf(error, ambiguous ? "'%s' could be more than one GPU" : "'%s' is not a known GPU", text);
    for (size_t i = 0; i < matches.count; i++) {
        const char *lead = i ? ", " : ambiguous ? ": " : "; nearest: ";
        text_addf(error, "%s%s (%u.%u)", lead, matches.best[i].product, matches.best[i].sm / 10,
                  matches.best[i].sm % 10);
    }
    text_add(error, "; give a name such as \"RTX 3090\", or a capability such as 8.6");
    return false;
}

static const char *after_prefix(const char *text, const char *prefix)
{
    size_t i = 0;
    while (prefix[i] && lower(text[i]) == prefix[i])
        i++;
    return prefix[i] ? NULL : text + i;
}

/* Reads "sm_86", "sm90a", "compute_86", "86", "8.6" or "8.6+PTX". Returns 0 for anything else. */
static unsigned read_capability(const char *text)
{
    const char *rest = after_prefix(text, "sm");
    if (!rest)
        rest = after_prefix(text, "compute");
    text = rest ? rest + (*rest == '_' || *rest == '-' || *rest == ' ') : text;
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 3)
        return 0;
    unsigned sm = (unsigned)strtoul(text, NULL, 10);
    text += digits;
    if (text[0] == '.' && is_digit(text[1])) {
        sm = sm * 10 + (unsigned)(text[1] - '0');
        text += 2;
    }
    text += lower(*text) == 'a' || lower(*text) == 'f';
    if ((rest = after_prefix(text, "+ptx")))
        text = rest;
    return *text == '\0' ? sm : 0;
}

/* A capability from 10.0 up is accepted even if the catalog lacks it, because the verdict's rules cover future GPUs. */
static bool is_plausible(unsigned sm)
{
    return gpu_arch_of(sm) || (sm >= 100 && sm < FIRST_PRODUCT_NUMBER);
}

/* These two return 0 if the catalog has no such capability. */
static unsigned known_sm_up_to(unsigned sm)
{
    while (sm && !gpu_arch_of(sm))
        sm--;
    return sm;
}

static unsigned known_sm_above(unsigned sm)
{
    while (++sm < FIRST_PRODUCT_NUMBER)
        if (gpu_arch_of(sm))
            return sm;
    return 0;
}

bool gpu_parse(const char *text, struct gpu_choice *gpu, struct text *error)
{
    unsigned sm = read_capability(text);
    if (is_plausible(sm)) {
        *gpu = (struct gpu_choice){.sm = sm};
        return true;
    }
    if (sm == 0 || sm >= FIRST_PRODUCT_NUMBER)
        return parse_product(text, gpu, error);

    unsigned meant = sm < 20 ? sm * 10 : sm, low = known_sm_up_to(meant), high = known_sm_above(meant);
    if (!low) { /* below every known capability */
        low = high;
        high = known_sm_above(low);
    } else if (!high) {
        high = low;
        low = known_sm_up_to(high - 1);
    }
    text_addf(error, "'%s' is not the capability of any GPU; nearest: %u.%u, %u.%u", text, DOTTED(low), DOTTED(high));
    return false;
}

bool gpu_parse_list(const char *text, struct gpu_choice *gpus, size_t capacity, size_t *count, struct text *error)
{
    size_t before = *count;
    for (const char *rest = text + strspn(text, ",; \t"); *rest; rest += strspn(rest, ",; \t")) {
        size_t span = strcspn(rest, ",;"), length = span;
        while (rest[length - 1] == ' ' || rest[length - 1] == '\t')
            length--;
        char item[2 * KEY_SIZE] = "";
        memcpy(item, rest, length < sizeof item ? length : sizeof item - 1);
        if (*count == capacity) {
            text_addf(error, "at most %zu GPUs can be named", capacity);
            return false;
        }
        if (!gpu_parse(item, &gpus[*count], error))
            return false;
        gpus[*count].typed = rest;
        gpus[(*count)++].typed_length = length;
        rest += span;
    }
    if (*count == before)
        text_add(error, "no GPU is named; give a name such as \"RTX 3090\", or a capability such as 8.6");
    return *count > before;
}

#include "kimgshim/common/gpu_name.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/products.h"

#include <regex.h>
#include <stdlib.h>
#include <strings.h>

enum {
    KEY_SIZE = GPU_TEXT_SIZE,
    MOST_OFFERED = 4,
    MOST_TYPING_ERRORS = 2,
    FIRST_PRODUCT_NUMBER = 300, /* a number such as 750 names a product, not a capability */
};

/* What the driver appends to the name of a part of a GPU: " MIG 1g.10gb", or for a vGPU "-24Q" or "-2-20C". */
#define MIG_PROFILE "[ _-]+(mig[ _-]*)?([0-9]+c\\.)?[0-9]+g\\.[0-9]+gb([+.-][a-z]+)*$"
#define VGPU_PROFILE "(-[0-9])?-[0-9]{1,3}[abcq](4|me|gfx)?$"
/* A vGPU's name has letters for the kind of board, as in "V100X" and "H100XM". */
#define VGPU_BOARD "[lmpx]{1,2}$"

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
        if (strncasecmp(word, words[i], length) == 0 && !words[i][length])
            return true;
    return false;
}

/* Cuts off the end of the name if it matches the pattern and follows a model number. */
static bool cut_suffix(char *name, const char *pattern)
{
    regex_t regex;
    regmatch_t match;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE) != 0)
        return false;
    bool found = regexec(&regex, name, 1, &match, 0) == 0 && strcspn(name, "0123456789") < (size_t)match.rm_so;
    regfree(&regex);
    if (found)
        name[match.rm_so] = '\0';
    return found;
}

/* The length of "80gb" or "144g" at `word`, or 0. The short form must follow a model number, because of the A10G. */
static size_t memory_size_length(const char *word, bool after_number)
{
    size_t digits = strspn(word, "0123456789");
    if (digits && starts_with(word + digits, "gb") && !is_digit(word[digits + 2]))
        return digits + 2;
    bool is_short_form = digits && word[digits] == 'g' && !is_letter(word[digits + 1]) && !is_digit(word[digits + 1]);
    return is_short_form && after_number ? digits + 1 : 0;
}

/* The length of the ignored word at `word`, such as "ti", "sxm4" or "80gb"; 0 if the word is significant. */
static size_t ignored_length(const char *word, size_t length, bool after_number)
{
    if (is_digit(word[0]))
        return memory_size_length(word, after_number);
    for (const char *const *prefix = product_variant_prefixes; *prefix; prefix++)
        if (starts_with(word, *prefix))
            return length + (memory_size_length(word + length, true) ? 0 : strspn(word + length, "0123456789e"));
    bool starts_a_model = length == 1 && is_digit(word[1]); /* the M of M40 */
    bool listed = is_among(word, length, product_brand_words) || is_among(word, length, product_filler_words) ||
                  is_among(word, length, product_variant_words) || is_among(word, length, product_marker_words);
    return listed && !starts_a_model ? length : 0;
}

enum {
    KEEP_SERIES = 1,
    KEEP_MARKERS = 2,
};

/* Reduces a name to the letters and digits that matter: "NVIDIA A100-SXM4-80GB" gives "a100". */
static void make_key(const char *name, unsigned keep, char key[KEY_SIZE])
{
    char plain[KEY_SIZE] = "";
    for (size_t i = 0; name[i] && i < sizeof plain - 1; i++)
        plain[i] = lower(name[i]);
    size_t used = 0;
    key[0] = '\0';
    for (const char *word = plain; *word;) {
        size_t length = 0;
        while (is_digit(*word) ? is_digit(word[length]) : is_letter(word[length]))
            length++;
        size_t ignored = length ? ignored_length(word, length, strpbrk(key, "0123456789") != NULL) : 1;
        /* An M after three digits is kept: the GTX 960M is a different chip from the GTX 960, but the K40m is a K40. */
        if (ignored == 1 && *word == 'm' && used >= 3 && is_digit(key[used - 3]))
            ignored = 0;
        if (keep & KEEP_MARKERS && is_among(word, length, product_marker_words))
            ignored = 0;
        if (!(keep & KEEP_SERIES) && is_among(word, length, product_series_words))
            ignored = length;
        if (!ignored) {
            /* Bare numbers are kept apart, so that "5.0/6.0" is not taken for the RTX 5060. */
            if (is_digit(*word) && used && is_digit(key[0]) && is_digit(key[used - 1]))
                key[used++] = '.';
            memcpy(key + used, word, length);
            key[used += length] = '\0';
        }
        word += ignored ? ignored : length;
    }
}

/* A name's keys with and without its series. */
struct keys {
    char full[KEY_SIZE], bare[KEY_SIZE];
};

static struct keys keys_of(const char *name, unsigned keep)
{
    struct keys keys;
    make_key(name, keep | KEEP_SERIES, keys.full);
    make_key(name, keep, keys.bare);
    return keys;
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
    LIKE_WITH_MARKERS,
    LIKE_EXACTLY,
    LIKE_BUT_FOR_SERIES,
    LIKE_ITS_BEGINNING,
    LIKE_WITH_ERRORS, /* plus the number of errors */
    LIKE_NOTHING = LIKE_WITH_ERRORS + MOST_TYPING_ERRORS + 1,
};

/* `typed` and `marked` are the keys of what was typed, without and with its markers. */
static size_t likeness(const struct keys *typed, const struct keys *marked, const char *name)
{
    struct keys product = keys_of(name, KEEP_MARKERS);
    if (same_string(marked->full, product.full))
        return LIKE_WITH_MARKERS;
    if (same_string(typed->full, product.full))
        return LIKE_EXACTLY;
    if ((same_string(typed->bare, product.bare) || same_string(marked->bare, product.bare)) &&
        !starts_with(name, "Quadro"))
        return LIKE_BUT_FOR_SERIES;
    if (*typed->full && strstr(product.full, typed->full))
        return LIKE_ITS_BEGINNING;
    size_t errors = edit_distance(typed->full, product.full), bare_errors = edit_distance(typed->bare, product.bare);
    errors = bare_errors < errors ? bare_errors : errors;
    return errors <= MOST_TYPING_ERRORS && errors < strlen(typed->bare) ? LIKE_WITH_ERRORS + errors : LIKE_NOTHING;
}

/* An architecture in the name rules out the others: "GTX Titan X (Pascal)" is not the Maxwell card of that name. */
static bool names_other_architecture(const char *typed, const struct gpu_arch *arch)
{
    size_t count;
    for (const struct gpu_arch *other = gpu_archs(&count); count--; other++)
        if (!same_string(other->name, arch->name) && strcasestr(typed, other->name))
            return true;
    return false;
}

struct matches {
    struct gpu_choice best[MOST_OFFERED];
    size_t count, likeness;
    bool agree; /* all the matches have one capability, including those that did not fit in `best` */
};

static struct matches find_products(const char *typed)
{
    struct matches matches = {.likeness = LIKE_NOTHING};
    struct keys keys = keys_of(typed, 0), marked = keys_of(typed, KEEP_MARKERS);
    size_t count;
    const struct gpu_arch *archs = gpu_archs(&count);
    for (size_t i = count; i-- > 0;) {
        if (names_other_architecture(typed, &archs[i]))
            continue;
        for (const gpu_product *name = archs[i].products; **name; name++) {
            size_t like = likeness(&keys, &marked, *name);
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
    struct keys keys = keys_of(typed, 0), product = keys_of(matches->best[0].product, KEEP_MARKERS);
    return matches->likeness < LIKE_ITS_BEGINNING || same_string(keys.bare, product.bare);
}

static bool parse_product(const char *text, struct gpu_choice *gpu, struct text *error)
{
    char name[GPU_TEXT_SIZE] = "";
    memcpy(name, text, strnlen(text, sizeof name - 1));
    cut_suffix(name, MIG_PROFILE);
    bool is_vgpu = cut_suffix(name, VGPU_PROFILE);
    struct matches matches = find_products(name);
    if (is_vgpu && !is_unambiguous(name, &matches) && cut_suffix(name, VGPU_BOARD))
        matches = find_products(name);
    if (is_unambiguous(name, &matches)) {
        *gpu = matches.best[0];
        return true;
    }
    bool ambiguous = matches.count > 1 && matches.likeness <= LIKE_ITS_BEGINNING;
    text_addf(error, ambiguous ? "'%s' could be more than one GPU" : "'%s' is not a known GPU", text);
    for (size_t i = 0; i < matches.count; i++) {
        const char *lead = i ? ", " : ambiguous ? ": " : "; nearest: ";
        text_addf(error, "%s%s (%u.%u)", lead, matches.best[i].product, DOTTED(matches.best[i].sm));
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

unsigned gpu_read_capability(const char *text)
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
    bool ends = is_among(text, strlen(text), (const char *const[]){"", "+ptx", "-real", "-virtual", NULL});
    return ends && sm < FIRST_PRODUCT_NUMBER ? sm : 0;
}

/* A capability from 10.0 up is accepted even if the catalog lacks it, because the verdict's rules cover future GPUs. */
static bool is_plausible(unsigned sm)
{
    return gpu_arch_of(sm) || sm >= 100;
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
    unsigned sm = gpu_read_capability(text);
    if (is_plausible(sm)) {
        *gpu = (struct gpu_choice){.sm = sm};
        return true;
    }
    if (sm == 0)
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

/* The length of the brand that starts the name, with the separator after it; or 0. */
static size_t brand_length(const char *name)
{
    size_t length = strcspn(name, " _-");
    return name[length] && is_among(name, length, product_brand_words) ? length + 1 : 0;
}

bool gpu_name_has_brand(const char *name)
{
    return brand_length(name) || after_prefix(name, "quadro ") || after_prefix(name, "grid ");
}

const char *gpu_short_name(struct arena *arena, const char *name)
{
    char *rest = arena_strdup(arena, name);
    if (!rest)
        return NULL;
    cut_suffix(rest, MIG_PROFILE);
    while (brand_length(rest))
        rest += brand_length(rest);
    struct text kept = {0};
    for (const char *word; (word = strsep(&rest, " \t"));) {
        const char *bare = word + (*word == '(');
        if (*word && !is_among(bare, strcspn(bare, ")"), product_filler_words))
            text_addf(&kept, "%s%s", kept.length ? " " : "", word);
    }
    return text_to_arena(arena, &kept);
}

static void copy_without_separators(const char *name, char copy[GPU_TEXT_SIZE])
{
    size_t used = 0;
    for (; *name && used < GPU_TEXT_SIZE - 1; name++)
        if (!is_in(*name, " -_"))
            copy[used++] = *name;
    copy[used] = '\0';
}

/* The catalog's spelling is used only if it has all that was typed. */
static const char *best_spelling(const char *product, const char *typed)
{
    if (!product || !typed)
        return typed;
    char plain_product[GPU_TEXT_SIZE], plain_typed[GPU_TEXT_SIZE];
    copy_without_separators(product, plain_product);
    copy_without_separators(typed, plain_typed);
    return strcasestr(plain_product, plain_typed) ? product : typed;
}

const char *gpu_choice_name(struct arena *arena, const struct gpu_choice *gpu)
{
    return gpu->typed ? best_spelling(gpu->product, arena_strndup(arena, gpu->typed, gpu->typed_length)) : NULL;
}

const char *gpu_choice_label(struct arena *arena, const struct gpu_choice *gpu)
{
    return best_spelling(gpu->product, gpu_short_name(arena, gpu_choice_name(arena, gpu)));
}

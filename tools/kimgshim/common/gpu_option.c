/* GPUs as people type them. */
#include "kimgshim/common/gpu_option.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"

#include <stdlib.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A name under two capabilities was sold with both. */
static const struct {
    unsigned sm;
    const char *const *names;
} products[] = {
    {21, NAMES("GT 610", "GT 730", "GTX 460", "GTX 560")},
    {20, NAMES("GTX 480", "GTX 580")},
    {30, NAMES("GTX 650", "GTX 660", "GTX 670", "GTX 680", "GTX 760", "GTX 770", "K10", "K2000", "K4000", "K5000")},
    {32, NAMES("Jetson TK1")},
    {35, NAMES("GT 710", "GT 720", "GT 730", "GTX 780", "GTX Titan", "Titan Black", "Titan Z", "K20", "K40", "K6000")},
    {37, NAMES("K80")},
    {50, NAMES("GTX 750", "GTX 750 Ti", "GTX 950M", "GTX 960M", "940MX", "MX130", "M10", "K620", "K1200", "K2200")},
    {52, NAMES("GTX 950", "GTX 960", "GTX 970", "GTX 980", "GTX Titan X", "M4", "M40", "M60", "M4000", "M6000")},
    {53, NAMES("Jetson Nano", "Jetson TX1")},
    {60, NAMES("P100", "GP100")},
    {61, NAMES("GT 1030", "GTX 1050", "GTX 1060", "GTX 1070", "GTX 1080", "Titan X", "Titan Xp", "MX150", "MX250",
               "MX350", "P4", "P40", "P400", "P600", "P620", "P1000", "P2000", "P2200", "P4000", "P5000", "P6000")},
    {62, NAMES("Jetson TX2")},
    {70, NAMES("V100", "V100S", "GV100", "Titan V")},
    {72, NAMES("Jetson Xavier")},
    {75, NAMES("T4", "T4G", "T400", "T600", "T1000", "T1200", "T2000", "GTX 1630", "GTX 1650", "GTX 1660", "MX450",
               "MX550", "RTX 2060", "RTX 2070", "RTX 2080", "Titan RTX", "Quadro RTX 3000", "Quadro RTX 4000",
               "Quadro RTX 5000", "Quadro RTX 6000", "Quadro RTX 8000")},
    {80, NAMES("A100", "A30", "A800")},
    {86, NAMES("RTX 2050", "RTX 3050", "RTX 3060", "RTX 3070", "RTX 3080", "RTX 3090", "A2", "A10", "A10G", "A16",
               "A40", "RTX A400", "RTX A500", "RTX A1000", "RTX A2000", "RTX A3000", "RTX A4000", "RTX A4500",
               "RTX A5000", "RTX A5500", "RTX A6000")},
    {87, NAMES("Jetson Orin", "Jetson Orin Nano")},
    {89, NAMES("RTX 4050", "RTX 4060", "RTX 4070", "RTX 4080", "RTX 4090", "L2", "L4", "L20", "L40", "L40S",
               "RTX 500 Ada", "RTX 1000 Ada", "RTX 2000 Ada", "RTX 3000 Ada", "RTX 3500 Ada", "RTX 4000 Ada",
               "RTX 4500 Ada", "RTX 5000 Ada", "RTX 5880 Ada", "RTX 6000 Ada")},
    {90, NAMES("H100", "H200", "H20", "H800", "GH200")},
    {100, NAMES("B100", "B200", "GB200")},
    {103, NAMES("B300", "GB300")},
    {110, NAMES("Jetson Thor", "Jetson T4000", "Jetson T5000")},
    {120, NAMES("RTX 5050", "RTX 5060", "RTX 5070", "RTX 5080", "RTX 5090", "RTX PRO 500", "RTX PRO 1000",
                "RTX PRO 2000", "RTX PRO 3000", "RTX PRO 4000", "RTX PRO 4500", "RTX PRO 5000", "RTX PRO 6000")},
    {121, NAMES("GB10", "DGX Spark")},
};

/* Words that never tell one capability from another: brands, and the variants of a product. */
static const char *const idle_words[] = {
    "nvidia", "geforce", "tesla",  "jetson",  "gpu",        "ti",          "super", "laptop",    "mobile", "max",
    "q",      "with",    "design", "pcie",    "nvl",        "agx",         "nx",    "sff",       "d",      "ac",
    "m",      "c",       "server", "edition", "generation", "workstation", "nvgpu", "blackwell", "series",
};

/* Words that people often leave out. They count only where the rest of the name is not enough. */
static const char *const series_words[] = {"quadro", "rtx", "gtx", "gt"};

enum {
    KEY_SIZE = 64,
    MOST_OFFERED = 4,
    MOST_TYPING_ERRORS = 2,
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

static bool is_among(const char *word, size_t length, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && memcmp(word, words[i], length) == 0)
            return true;
    return false;
}

/* The length of the idle word at `word`, such as "ti", "sxm4" or "80gb"; 0 if it tells something. */
static size_t idle_length(const char *word, size_t length)
{
    if (is_digit(word[0]))
        return starts_with(word + length, "gb") && !is_digit(word[length + 2]) ? length + 2 : 0;
    if (starts_with(word, "sxm") || starts_with(word, "hbm"))
        return length + strspn(word + length, "0123456789e");
    bool starts_a_model = length == 1 && is_digit(word[1]); /* the M of M40 */
    return !starts_a_model && is_among(word, length, idle_words, COUNT_OF(idle_words)) ? length : 0;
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
        size_t idle = length ? idle_length(word, length) : 1;
        /* The GTX 960M is another chip than the GTX 960, while the K40m is a K40. */
        if (idle == 1 && *word == 'm' && used >= 3 && is_digit(key[used - 3]))
            idle = 0;
        if (!keep_series && is_among(word, length, series_words, COUNT_OF(series_words)))
            idle = length;
        if (!idle && used + length < KEY_SIZE) {
            memcpy(key + used, word, length);
            used += length;
        }
        word += idle ? idle : length;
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

/* How well a product's name answers what was typed; smaller is better. */
enum likeness {
    LIKE_EXACTLY,
    LIKE_BUT_FOR_SERIES,
    LIKE_ITS_BEGINNING,
    LIKE_WITH_ERRORS, /* plus the number of errors */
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
    bool agree; /* on the capability, those that did not fit in `best` included */
};

static struct matches find_products(const char *typed)
{
    struct matches matches = {.likeness = LIKE_NOTHING};
    for (size_t i = COUNT_OF(products); i-- > 0;) {
        for (const char *const *name = products[i].names; *name; name++) {
            size_t like = likeness(typed, *name);
            if (like == LIKE_NOTHING || like > matches.likeness)
                continue;
            if (like < matches.likeness)
                matches = (struct matches){.likeness = like, .agree = true};
            if (matches.count < MOST_OFFERED)
                matches.best[matches.count++] = (struct gpu_choice){products[i].sm, *name};
            matches.agree &= products[i].sm == matches.best[0].sm;
        }
    }
    return matches;
}

/* "RTX 8000" can only be the Quadro, while "RTX 6000" can be two cards. */
static bool is_settled(const char *typed, const struct matches *matches)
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

static bool parse_product(const char *text, struct gpu_choice *gpu, struct text *complaint)
{
    struct matches matches = find_products(text);
    if (is_settled(text, &matches)) {
        *gpu = matches.best[0];
        return true;
    }
    bool ambiguous = matches.count > 1 && matches.likeness <= LIKE_ITS_BEGINNING;
    text_addf(complaint, ambiguous ? "'%s' could be more than one GPU" : "'%s' is not a known GPU", text);
    for (size_t i = 0; i < matches.count; i++) {
        const char *lead = i ? ", " : ambiguous ? ": " : "; nearest: ";
        text_addf(complaint, "%s%s (%u.%u)", lead, matches.best[i].product, matches.best[i].sm / 10,
                  matches.best[i].sm % 10);
    }
    text_add(complaint, "; give a name such as \"RTX 3090\", or a capability such as 8.6");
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

/* Capabilities that no GPU has yet are judged by the rules; a number like 750 is a product. */
static bool is_plausible(unsigned sm)
{
    return gpu_arch_of(sm) || (sm >= 100 && sm < 300);
}

bool gpu_parse(const char *text, struct gpu_choice *gpu, struct text *complaint)
{
    unsigned sm = read_capability(text);
    if (is_plausible(sm)) {
        *gpu = (struct gpu_choice){.sm = sm};
        return true;
    }
    if (sm == 0 || sm >= 300)
        return parse_product(text, gpu, complaint);

    size_t count, above = 0;
    const struct gpu_arch *archs = gpu_archs(&count);
    unsigned meant = sm < 20 ? sm * 10 : sm;
    while (above < count - 1 && archs[above].sm <= meant)
        above++;
    unsigned low = archs[above ? above - 1 : 0].sm, high = archs[above ? above : 1].sm;
    text_addf(complaint, "'%s' is not the capability of any GPU; nearest: %u.%u, %u.%u", text, DOTTED(low),
              DOTTED(high));
    return false;
}

bool gpu_parse_list(const char *text, struct gpu_choice *gpus, size_t capacity, size_t *count, struct text *complaint)
{
    size_t before = *count;
    for (const char *rest = text + strspn(text, ",; \t"); *rest; rest += strspn(rest, ",; \t")) {
        size_t span = strcspn(rest, ",;"), length = span;
        while (rest[length - 1] == ' ' || rest[length - 1] == '\t')
            length--;
        char item[2 * KEY_SIZE] = "";
        memcpy(item, rest, length < sizeof item ? length : sizeof item - 1);
        if (*count == capacity) {
            text_addf(complaint, "at most %zu GPUs can be named", capacity);
            return false;
        }
        if (!gpu_parse(item, &gpus[*count], complaint))
            return false;
        ++*count;
        rest += span;
    }
    if (*count == before)
        text_add(complaint, "no GPU is named; give a name such as \"RTX 3090\", or a capability such as 8.6");
    return *count > before;
}

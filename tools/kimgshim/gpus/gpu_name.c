#include "kimgshim/gpus/gpu_name.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/products.h"

#include <regex.h>
#include <stdlib.h>
#include <strings.h>

enum {
    FIRST_PRODUCT_NUMBER = 300 /* a number such as 750 names a product, not a capability */
};

/* What the driver appends to the name of a part of a GPU: " MIG 1g.10gb", or for a vGPU "-24Q" or "-2-20C". */
#define MIG_PROFILE "[ _-]+(mig[ _-]*)?([0-9]+c\\.)?[0-9]+g\\.[0-9]+gb([+.-][a-z]+)*$"
#define VGPU_PROFILE "(-[0-9])?-[0-9]{1,3}[abcq](4|me|gfx)?$"
/* A vGPU's name has letters for the kind of board, as in "V100X" and "H100XM". */
#define VGPU_BOARD "[lmpx]{1,2}$"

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

static bool parse_product(const char *text, struct gpu_choice *gpu, struct text *error)
{
    char name[GPU_TEXT_SIZE] = "";
    memcpy(name, text, strnlen(text, sizeof name - 1));
    cut_suffix(name, MIG_PROFILE);
    bool is_vgpu = cut_suffix(name, VGPU_PROFILE);
    struct product_matches matches = products_matching(name);
    if (is_vgpu && !matches.certain && cut_suffix(name, VGPU_BOARD))
        matches = products_matching(name);
    if (matches.certain) {
        *gpu = (struct gpu_choice){.sm = matches.best[0].sm, .product = matches.best[0].name};
        return true;
    }
    bool ambiguous = matches.count > 1 && !matches.misspelt;
    text_addf(error, ambiguous ? "'%s' could be more than one GPU" : "'%s' is not a known GPU", text);
    for (size_t i = 0; i < matches.count; i++) {
        const char *lead = i ? ", " : ambiguous ? ": " : "; nearest: ";
        text_addf(error, "%s%s (%u.%u)", lead, matches.best[i].name, DOTTED(matches.best[i].sm));
    }
    text_add(error, "; give a name such as \"RTX 3090\", or a capability such as 8.6");
    return false;
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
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
    if (text[0] == '.' && is_in(text[1], "0123456789")) {
        sm = sm * 10 + (unsigned)(text[1] - '0');
        text += 2;
    }
    text += is_in(*text, "afAF");
    bool ends = word_is_among(text, strlen(text), (const char *const[]){"", "+ptx", "-real", "-virtual", NULL});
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
    return name[length] && word_is_among(name, length, product_brand_words) ? length + 1 : 0;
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
        if (*word && !word_is_among(bare, strcspn(bare, ")"), product_filler_words))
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

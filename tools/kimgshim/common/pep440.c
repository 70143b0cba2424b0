#include "kimgshim/common/pep440.h"

#include "base/util.h"
#include "kimgshim/common/pieces.h"

#include <ctype.h>
#include <strings.h>

enum {
    MOST_PARTS = 12,
    BOUND_SIZE = 256,
};

/* In ascending order. A development release of a final version, as in 1.0.dev1, comes before that version's alphas. */
enum phase {
    PHASE_DEVELOPMENT,
    PHASE_ALPHA,
    PHASE_BETA,
    PHASE_CANDIDATE,
    PHASE_FINAL,
};

struct parsed_release {
    uint64_t epoch, parts[MOST_PARTS], pre, post, dev;
    size_t count;
    enum phase phase;
    bool has_post, has_dev;
    const char *local; /* what follows the "+"; "" if there is none */
};

static const char separators[] = "._-";

static bool take_number(const char **at, uint64_t *number)
{
    char *end;
    if (!isdigit((unsigned char)**at))
        return false;
    *number = strtoull(*at, &end, 10);
    *at = end;
    return true;
}

/* Takes a suffix such as ".post2" or "rc1" that has one of the words. */
static bool take_suffix(const char **at, const char *const *words, uint64_t *number)
{
    const char *word = *at + is_in(**at, separators);
    while (*words && strncasecmp(word, *words, strlen(*words)) != 0)
        words++;
    if (!*words)
        return false;
    *at = word + strlen(*words);
    *at += is_in(**at, separators) && isdigit((unsigned char)(*at)[1]);
    take_number(at, number);
    return true;
}

static bool is_local_label(const char *label)
{
    for (const char *at = label; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == label || !is_in(*at, separators) || !isalnum((unsigned char)at[1])))
            return false;
    return *label;
}

static bool parse(const char *at, struct parsed_release *release)
{
    *release = (struct parsed_release){.local = ""};
    at += is_in(*at, "vV");
    if (at[strspn(at, "0123456789")] == '!' && take_number(&at, &release->epoch))
        at++;
    do {
        at += release->count > 0;
        if (release->count == MOST_PARTS || !take_number(&at, &release->parts[release->count++]))
            return false;
    } while (*at == '.' && isdigit((unsigned char)at[1]));
    release->phase = take_suffix(&at, PATTERNS("alpha", "a"), &release->pre)                  ? PHASE_ALPHA
                     : take_suffix(&at, PATTERNS("beta", "b"), &release->pre)                 ? PHASE_BETA
                     : take_suffix(&at, PATTERNS("preview", "pre", "rc", "c"), &release->pre) ? PHASE_CANDIDATE
                                                                                              : PHASE_FINAL;
    if (*at == '-' && isdigit((unsigned char)at[1])) {
        at++;
        release->has_post = take_number(&at, &release->post);
    } else {
        release->has_post = take_suffix(&at, PATTERNS("post", "rev", "r"), &release->post);
    }
    release->has_dev = take_suffix(&at, PATTERNS("dev"), &release->dev);
    if (release->has_dev && !release->has_post && release->phase == PHASE_FINAL)
        release->phase = PHASE_DEVELOPMENT;
    if (*at == '+')
        release->local = at + 1;
    return !*at || is_local_label(release->local);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Compares the epochs and the first `count` numbers. */
static int compare_parts(const struct parsed_release *a, const struct parsed_release *b, size_t count)
{
    int order = compare_numbers(a->epoch, b->epoch);
    for (size_t i = 0; i < count && !order; i++)
        order = compare_numbers(a->parts[i], b->parts[i]);
    return order;
}

/* Compares everything but the local labels. */
static int compare_public(const struct parsed_release *a, const struct parsed_release *b)
{
    const uint64_t keys[][2] = {{a->phase, b->phase}, {a->pre, b->pre},           {a->has_post, b->has_post},
                                {a->post, b->post},   {!a->has_dev, !b->has_dev}, {a->dev, b->dev}};
    int order = compare_parts(a, b, MOST_PARTS);
    for (size_t i = 0; i < COUNT_OF(keys) && !order; i++)
        order = compare_numbers(keys[i][0], keys[i][1]);
    return order;
}

/* Labels are compared segment by segment, and a number comes after any word. */
static int compare_local(const char *a, const char *b)
{
    while (*a && *b) {
        size_t a_length = strcspn(a, separators), b_length = strcspn(b, separators);
        bool a_number = strspn(a, "0123456789") == a_length, b_number = strspn(b, "0123456789") == b_length;
        int order = a_number && b_number   ? compare_numbers(strtoull(a, NULL, 10), strtoull(b, NULL, 10))
                    : a_number != b_number ? a_number - b_number
                                           : strncasecmp(a, b, a_length < b_length ? a_length : b_length);
        if (order || (!a_number && a_length != b_length))
            return order ? order : compare_numbers(a_length, b_length);
        a += a_length + (a[a_length] != '\0');
        b += b_length + (b[b_length] != '\0');
    }
    return (*a != '\0') - (*b != '\0');
}

static bool is_early(const struct parsed_release *release)
{
    return release->phase != PHASE_FINAL || release->has_dev;
}

bool release_is_valid(const char *version)
{
    return parse(version, &(struct parsed_release){0});
}

bool release_is_early(const char *version)
{
    struct parsed_release release;
    return parse(version, &release) && is_early(&release);
}

int release_compare(const char *a, const char *b)
{
    struct parsed_release left, right;
    parse(a, &left);
    parse(b, &right);
    int order = compare_public(&left, &right);
    return order ? order : compare_local(left.local, right.local);
}

struct bound {
    char text[BOUND_SIZE];
    const char *relation, *version;
    bool wildcard; /* the version ended in ".*", which has been removed */
    struct parsed_release release;
};

static bool parse_bound(struct piece piece, struct bound *bound)
{
    static const char *const relations[] = {"===", "==", "!=", "~=", "<=", ">=", "<", ">", NULL};
    const char *const *relation = relations;
    if (!piece_copy(piece, bound->text, sizeof bound->text))
        return false;
    while (*relation && !starts_with(bound->text, *relation))
        relation++;
    if (!*relation)
        return false;
    bound->relation = *relation;
    bound->version = bound->text + strlen(*relation);
    bound->wildcard = ends_with(bound->version, ".*");
    if (bound->wildcard)
        bound->text[piece.length - strlen(".*")] = '\0';
    const struct parsed_release *release = &bound->release;
    if (!parse(bound->version, &bound->release))
        return false;
    if (bound->wildcard && (is_early(release) || release->has_post || *release->local || strlen(*relation) != 2))
        return false;
    bool tests_equality = is_in(**relation, "=!");
    return tests_equality || (!bound->wildcard && !*release->local && (**relation != '~' || release->count > 1));
}

/* "<2" excludes the pre-releases of 2, and ">2" its post-releases. */
static bool bound_allows(const struct bound *bound, const char *version, const struct parsed_release *release)
{
    const struct parsed_release *limit = &bound->release;
    struct parsed_release earliest = *limit, without_post = *release;
    int order = compare_public(release, limit);
    bool or_equal = bound->relation[1] == '=';
    switch (bound->relation[0]) {
    case '~':
        return order >= 0 && compare_parts(release, limit, limit->count - 1) == 0;
    case '<':
        if (!is_early(limit)) {
            earliest.has_dev = true;
            earliest.phase = limit->has_post ? PHASE_FINAL : PHASE_DEVELOPMENT;
        }
        return or_equal ? order <= 0 : compare_public(release, &earliest) < 0;
    case '>':
        if (release->has_post && !limit->has_post)
            without_post.post = without_post.dev = without_post.has_post = without_post.has_dev = 0;
        return or_equal ? order >= 0 : order > 0 && compare_public(&without_post, limit) != 0;
    default:
        if (same_string(bound->relation, "==="))
            return strcasecmp(version, bound->version) == 0;
        bool equal = bound->wildcard ? compare_parts(release, limit, limit->count) == 0
                                     : order == 0 && (!*limit->local || !compare_local(release->local, limit->local));
        return equal == (bound->relation[0] == '=');
    }
}

bool bounds_are_valid(const char *bounds)
{
    struct bound bound;
    for (struct piece rest = piece_of(bounds), piece; piece_next(&rest, ",", &piece);)
        if (!parse_bound(piece, &bound))
            return false;
    return !strpbrk(bounds, "\"'[]");
}

bool bounds_name_early_release(const char *bounds)
{
    struct bound bound;
    for (struct piece rest = piece_of(bounds), piece; piece_next(&rest, ",", &piece);)
        if (parse_bound(piece, &bound) && bound.relation[0] != '!' && is_early(&bound.release))
            return true;
    return false;
}

bool bounds_allow(const char *bounds, const char *version)
{
    struct parsed_release release;
    struct bound bound;
    bool valid = parse(version, &release);
    for (struct piece rest = piece_of(bounds), piece; piece_next(&rest, ",", &piece);)
        if (!valid || !parse_bound(piece, &bound) || !bound_allows(&bound, version, &release))
            return false;
    return true;
}

bool same_release(const char *a, const char *b)
{
    return a && b && (release_is_valid(a) && release_is_valid(b) ? release_compare(a, b) : strcmp(a, b)) == 0;
}

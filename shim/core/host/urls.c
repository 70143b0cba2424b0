#include "host/urls.h"

#include "base/util.h"
#include "host/secrets.h"

#define LETTERS LOWER UPPER
#define HEXADECIMAL DIGITS "abcdefABCDEF"

enum {
    LONGEST_NUMBER = 8,      /* a date, or a project's number */
    LONGEST_WORD_NUMBER = 4, /* as in manylinux2014 */
    LONGEST_ACRONYM = 7,     /* capitals in a row */
    SHORTEST_TOKEN = 12,     /* letters and digits in a row; from here on they must be pronounceable */
    LONGEST_PART = 24,
    COMMIT_LENGTH = 40,
};

/* The functions below take a part of a URL as the range from `at` to `end`. */

static const char *skip(const char *at, const char *end, const char *set)
{
    while (at < end && is_in(*at, set))
        at++;
    return at;
}

static const char *find_any(const char *at, const char *end, const char *set)
{
    while (at < end && !is_in(*at, set))
        at++;
    return at;
}

static bool equals(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) == strlen(word) && starts_with(at, word);
}

static bool has_ending(const char *at, const char *end, const char *ending)
{
    return (size_t)(end - at) >= strlen(ending) && starts_with(end - strlen(ending), ending);
}

size_t variable_length(const char *string)
{
    size_t length = starts_with(string, "${") ? strspn(string + 2, UPPER DIGITS "_") : 0;
    return length && string[2 + length] == '}' ? length + strlen("${}") : 0;
}

static bool is_variable(const char *at, const char *end)
{
    return at < end && at + variable_length(at) == end;
}

/* Tells words from random tokens. In words, vowels are frequent, j, q, x and z are rare, and at least two small letters
 * follow a capital. */
static bool is_pronounceable(const char *at, const char *end)
{
    ptrdiff_t length = end - at, vowels = 0, rare = 0, consonants = 0;
    for (; at < end && consonants <= 4; at++) {
        if (is_in(*at, UPPER) && at + 2 < end && skip(at + 1, end, LOWER) < at + 3)
            return false;
        consonants = is_in(*at, "aeiouyAEIOUY" DIGITS) ? 0 : consonants + 1;
        vowels += is_in(*at, "aeiouyAEIOUY");
        rare += is_in(*at, "jqxzJQXZ");
    }
    return consonants <= 4 && vowels * 5 >= length && rare <= 1;
}

/* Accepts a run of letters and digits such as "20250101", "0rc1", "DeepGEMM", "cu126" or "ppc64le". */
static bool is_ordinary_part(const char *at, const char *end)
{
    const char *number = skip(at, end, LETTERS), *rest = skip(number, end, DIGITS);
    if (rest == end && (number == at || equals(at, number, "dev")))
        return rest - number <= LONGEST_NUMBER;
    const char *stage = skip(rest, end, LOWER);
    if (number == at && (equals(rest, stage, "a") || equals(rest, stage, "b") || equals(rest, stage, "rc")))
        return end - at <= LONGEST_WORD_NUMBER + 1 && skip(stage, end, DIGITS) == end;
    size_t words = 0;
    for (const char *word = at; word < number; words++) {
        const char *small = skip(word, number, UPPER);
        if (small - word > LONGEST_ACRONYM)
            return false;
        word = skip(small, number, LOWER);
    }
    if (rest - number > LONGEST_WORD_NUMBER || end - rest > 2 || skip(rest, end, LETTERS) < end || words > 3)
        return false;
    if (skip(at, end, HEXADECIMAL) == end && end - at >= LONGEST_NUMBER)
        return false;
    return (end - at < SHORTEST_TOKEN && words < 3) || (end - at <= LONGEST_PART && is_pronounceable(at, end));
}

/* Accepts ordinary parts with separators. In a package's file name, any local version is accepted:
 * 2.7+cu12cxx11abiFALSE. */
static bool is_ordinary(const char *at, const char *end)
{
    bool is_package = has_ending(at, end, ".whl") || has_ending(at, end, ".tar.gz");
    for (const char *dot = find_any(at, end, "."); at < end;) {
        size_t plus = *at == '+' ? 1 : starts_with(at, "%2B") || starts_with(at, "%2b") ? 3 : 0;
        const char *part_end = skip(at, end, LETTERS DIGITS);
        if (plus && is_package && dot < at && is_in(at[-1], DIGITS))
            at = skip(at + plus, end, LETTERS DIGITS ".");
        else if (plus || is_in(*at, "-_.~") || starts_with(at, "%20") || variable_length(at))
            at += *at == '%' ? 3 : *at == '$' ? variable_length(at) : 1;
        else if (part_end > at && is_ordinary_part(at, part_end))
            at = part_end;
        else
            return false;
    }
    return true;
}

static void add_if(struct text *out, const char *at, const char *end, bool shown)
{
    text_add_bytes(out, shown ? at : SECRET_MASK, shown ? (size_t)(end - at) : strlen(SECRET_MASK));
}

/* On these public sites, the first two segments of a path are an owner and a repository. */
static const char *skip_repository(const char *host, const char *path, const char *end)
{
    bool is_public = equals(host, path, "github.com") || equals(host, path, "gitlab.com");
    for (int i = 0; i < 2 && is_public && path < end && *path == '/'; i++) {
        const char *next = skip(path + 1, end, LETTERS DIGITS "-_.");
        if (next < end && !is_in(*next, "/@?#"))
            break;
        path = next;
    }
    return path;
}

/* A commit is shown after the '@' of a repository's URL, and in /archive/COMMIT.zip. */
static void add_path(struct text *out, const char *at, const char *end, bool is_repository)
{
    for (const char *start = at, *stop; at < end; at = stop) {
        text_add_bytes(out, at++, 1);
        stop = find_any(at, end, is_repository ? "/@" : "/");
        const char *hash_end = skip(at, stop, HEXADECIMAL);
        bool is_commit = at[-1] == '@' || (has_ending(start, at, "/archive/") && hash_end < stop && *hash_end == '.');
        add_if(out, at, stop, is_ordinary(is_commit && hash_end - at <= COMMIT_LENGTH ? hash_end : at, stop));
    }
}

/* The query and the fragment. A value is shown if it is a variable, or if pip defines its name in a fragment. */
static void add_parameters(struct text *out, const char *at, const char *end)
{
    bool in_fragment = false;
    for (const char *stop; at < end; at = stop) {
        in_fragment |= *at == '#';
        text_add_bytes(out, at++, 1);
        stop = find_any(at, end, "&#");
        const char *sign = find_any(at, stop, "=");
        if (sign + 1 >= stop || !is_ordinary(at, sign)) {
            add_if(out, at, stop, at == stop || is_variable(at, stop));
            continue;
        }
        if (in_fragment && (equals(at, sign, "subdirectory") || equals(at, sign, "egg"))) {
            text_add_bytes(out, at, (size_t)(sign - at));
            add_path(out, sign, stop, false);
            continue;
        }
        bool is_hash = in_fragment && equals(at, sign, "sha256") && skip(sign + 1, stop, HEXADECIMAL) == stop;
        text_add_bytes(out, at, (size_t)(sign + 1 - at));
        add_if(out, sign + 1, stop, is_hash || is_variable(sign + 1, stop));
    }
}

static void add_path_and_parameters(struct text *out, const char *at, const char *end, bool is_repository)
{
    const char *parameters = find_any(at, end, "?#");
    add_path(out, at, parameters, is_repository);
    add_parameters(out, parameters, end);
}

/* A login is shown if its password is only a ${NAME}, because a printed command needs the user's name to work. */
static bool is_login_shown(const char *at, const char *end)
{
    const char *colon = find_any(at, end, ":");
    return colon + 1 >= end ? is_variable(at, colon) : is_ordinary(at, colon) && is_variable(colon + 1, end);
}

static const char *skip_with_variables(const char *at, const char *end, const char *set)
{
    while ((at = skip(at, end, set)) < end && variable_length(at))
        at += variable_length(at);
    return at;
}

/* `at` is what follows "://". */
static void add_url(struct text *out, const char *scheme, const char *at, const char *end)
{
    const char *path = find_any(at, end, "/?#"), *sign = memrchr(at, '@', (size_t)(path - at));
    const char *host = sign ? sign + 1 : at;
    const char *port = skip_with_variables(host, path, *host == '[' ? HEXADECIMAL "[:.]" : LETTERS DIGITS "-_.");
    bool is_repository = find_any(scheme, at, "+") < at, is_domain = find_any(host, port, ".[") < port;
    bool valid = (port == path || (*port == ':' && skip_with_variables(port + 1, path, DIGITS) == path)) &&
                 (is_domain || port < path || is_ordinary(host, port));
    /* A login that holds an unescaped slash looks like a host, and ends at a later '@'. */
    const char *later = find_any(path, end, "@");
    later = is_repository && later < end ? find_any(later + 1, end, "@") : later; /* one '@' precedes a commit */
    if (!valid || (later < end && (is_repository || sign || !is_domain))) {
        text_add(out, SECRET_MASK);
        return;
    }
    if (sign) {
        add_if(out, at, sign,
               is_login_shown(at, sign) || (equals(at, sign, "git") && has_ending(scheme, at, "ssh://")));
        text_add(out, "@");
    }
    path = skip_repository(host, path, end);
    text_add_bytes(out, host, (size_t)(path - host));
    add_path_and_parameters(out, path, end, is_repository);
}

/* Returns the length of the mark at `at` if a URL follows it, or else 0. The marks other than "://" are from the
 * messages of urllib3, which give only the path of a URL. */
static size_t mark_length(const char *at)
{
    static const char *const marks[] = {"url: /", ")': /", "\"GET /", "\"HEAD /"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (*at == *marks[i] && starts_with(at, marks[i]))
            return strlen(marks[i]) - 1;
    return *at == ':' && starts_with(at, "://") ? strlen("://") : 0;
}

/* The length of the password at `at`, or 0. This is for passwords outside a whole URL: in "user:password@host", and in
 * the errors that Python prints about a password with an unescaped slash. */
static size_t password_length(const char *string, const char *at)
{
    if (at == string || !is_in(at[-1], "':"))
        return 0;
    if (has_ending(string, at, "integer value as '") || has_ending(string, at, "Failed to parse: '"))
        return strcspn(at, "' \n");
    const char *user = at - 1;
    while (user > string && is_in(user[-1], LETTERS DIGITS "-_."))
        user--;
    bool in_path = has_ending(string, user, "/") && !has_ending(string, user, ":/");
    size_t length = at[-1] == ':' && user < at - 1 && !in_path ? strcspn(at, "@/: \t\n") : 0;
    return at[length] == '@' && !is_variable(at, at + length) && !starts_with(at + length, "@sha256:") ? length : 0;
}

void text_add_hiding_urls(struct text *out, const char *string)
{
    for (const char *at = string; *at;) {
        const char *mark = at, *scheme;
        size_t password = 0;
        while (*mark && !mark_length(mark) && !(password = password_length(string, mark)))
            mark++;
        if (password) {
            text_addf(out, "%.*s" SECRET_MASK, (int)(mark - at), at);
            at = mark + password;
            continue;
        }
        const char *start = mark + mark_length(mark);
        for (scheme = mark; scheme > at && is_in(scheme[-1], LETTERS "+");)
            scheme--;
        text_add_bytes(out, at, (size_t)(start - at));
        at = start;
        /* A file's URL is a local path, and those are shown. */
        if (!*mark || (has_ending(scheme, start, "file://") && is_in(*start, "/~")))
            continue;
        at += strcspn(at, " \t\r\n");
        while (at > start && is_in(at[-1], "'\"`)>,.:;"))
            at--;
        if (*mark == ':')
            add_url(out, scheme, start, at);
        else
            add_path_and_parameters(out, start, at, false);
    }
}

void text_add_shown(struct text *out, const char *string)
{
    struct text hidden = {0};
    text_add_hiding_urls(&hidden, string);
    text_add_escaped(out, text_str(&hidden));
    text_free_part(out, &hidden);
}

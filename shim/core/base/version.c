#include "base/version.h"

#include "base/util.h"

const char *parse_number(const char *text, size_t most_digits, unsigned *number)
{
    size_t length = strspn(text, DIGITS);
    if (length == 0 || length > most_digits)
        return NULL;
    for (*number = 0; length--; text++)
        *number = *number * 10 + (unsigned)(*text - '0');
    return text;
}

struct version parse_version(const char *text, size_t most_digits)
{
    struct version version = {.rest = text};
    while (text && version.count < COUNT_OF(version.parts) &&
           (text = parse_number(text, most_digits, &version.parts[version.count]))) {
        version.count++;
        version.rest = text;
        text = *text == '.' ? text + 1 : NULL;
    }
    return version;
}

unsigned major_of_version(const char *text)
{
    return parse_version(text, USUAL_DIGITS).parts[0];
}

unsigned cuda_of_version(const char *text)
{
    unsigned major;
    const char *dot = text ? parse_number(text, 2, &major) : NULL;
    return dot && major && dot[0] == '.' && is_in(dot[1], DIGITS) ? major * 10 + (unsigned)(dot[1] - '0') : 0;
}

bool version_is_before(const char *version, const char *other)
{
    struct version a = parse_version(version, USUAL_DIGITS), b = parse_version(other, USUAL_DIGITS);
    size_t i = 0;
    while (i + 1 < COUNT_OF(a.parts) && a.parts[i] == b.parts[i])
        i++;
    return a.count && a.parts[i] < b.parts[i];
}

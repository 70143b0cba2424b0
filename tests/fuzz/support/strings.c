#include "fuzz.h"

#include "base/text.h"

#include <string.h>

char *string_of(const uint8_t *data, size_t size)
{
    char *string = strndup(size ? (const char *)data : "", size);
    REQUIRE(string);
    return string;
}

char *take_line(const uint8_t **data, size_t *size)
{
    const uint8_t *end = *size ? memchr(*data, '\n', *size) : NULL;
    size_t length = end ? (size_t)(end - *data) : *size, taken = length + (end != NULL);
    char *line = string_of(*data, length);
    *data += taken;
    *size -= taken;
    return line;
}

bool is_safe_on_terminal(const char *text)
{
    for (size_t length; *text; text += length) {
        unsigned char first = (unsigned char)text[0], second = (unsigned char)text[1];
        length = utf8_length(text);
        if (!length || (first < ' ' && first != '\n') || first == 0x7f || (first == 0xc2 && second < 0xa0))
            return false;
    }
    return true;
}

#include "output/json.h"

#include "base/util.h"

#include <stdlib.h>

#define MARK "\xef\xbf\xbd" /* U+FFFD */

static size_t unmarked_length(const char *name)
{
    size_t total = 0, length;
    while ((length = utf8_length(name + total)) && (length == 1 || !starts_with(name + total, MARK)))
        total += length;
    return total;
}

json_t *json_of_name(const char *name)
{
    if (!name)
        return json_null();
    if (name[unmarked_length(name)] == '\0')
        return json_string_nocheck(name);
    struct text marked = {0};
    while (*name) {
        size_t length = unmarked_length(name);
        text_add_bytes(&marked, name, length);
        name += length;
        if (*name)
            text_addf(&marked, MARK "%02x", (unsigned char)*name++);
    }
    json_t *string = marked.failed ? NULL : json_string_nocheck(text_str(&marked));
    text_free(&marked);
    return string;
}

json_t *json_of_names(const struct strings *names)
{
    json_t *array = json_array();
    for (size_t i = 0; i < names->count; i++) {
        if (json_array_append_new(array, json_of_name(names->items[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

/* The value of the two digits, if they are ones that json_of_name writes; otherwise 0. */
static unsigned marked_byte(const char *digits)
{
    static const char hexadecimal[] = "0123456789abcdef";
    const char *high = digits[0] ? strchr(hexadecimal + 8, digits[0]) : NULL;
    const char *low = high && digits[1] ? strchr(hexadecimal, digits[1]) : NULL;
    return low ? (unsigned)((high - hexadecimal) * 16 + (low - hexadecimal)) : 0;
}

const char *name_of_json(struct arena *arena, const json_t *string)
{
    const char *from = json_string_value(string);
    char *name = arena_strdup(arena, from);
    if (!name || !strstr(name, MARK))
        return name;
    char *to = name;
    while (*from) {
        unsigned byte = starts_with(from, MARK) ? marked_byte(from + strlen(MARK)) : 0;
        *to++ = (char)(byte ? byte : (unsigned char)*from);
        from += byte ? strlen(MARK) + 2 : 1;
    }
    *to = '\0';
    return name;
}

static int append(const char *bytes, size_t length, void *text)
{
    text_add_bytes(text, bytes, length);
    return 0;
}

void text_add_json(struct text *text, const json_t *value)
{
    if (json_dump_callback(value, append, text, JSON_INDENT(2)) != 0)
        text->failed = true;
    text_add(text, "\n");
}

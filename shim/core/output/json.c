#include "output/json.h"

#include "base/util.h"
#include "host/urls.h"
#include "output/schema.h"

#define MARK "\xef\xbf\xbd" /* U+FFFD */

static size_t unmarked_length(const char *name)
{
    size_t total = 0, length;
    while ((length = utf8_length(name + total)) && (length == 1 || !starts_with(name + total, MARK)))
        total += length;
    return total;
}

static json_t *json_of_bytes(const char *name)
{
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

json_t *json_of_name(const char *name)
{
    if (!name)
        return json_null();
    if (!strchr(name, '/'))
        return json_of_bytes(name);
    struct text hidden = {0};
    text_add_hiding_urls(&hidden, name);
    json_t *string = hidden.failed ? NULL : json_of_bytes(text_str(&hidden));
    text_free(&hidden);
    return string;
}

json_t *json_with_item(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_of_names(const struct strings *names)
{
    json_t *array = json_array();
    for (size_t i = 0; array && i < names->count; i++)
        array = json_with_item(array, json_of_name(names->items[i]));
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

// NOLINTBEGIN(misc-no-recursion): as deep as the tables nest, and none of them contains itself

static json_t *json_of_variables(const struct strings *variables)
{
    json_t *object = json_object();
    for (size_t i = 0; i < variables->count; i++) {
        const char *variable = variables->items[i];
        size_t length = strcspn(variable, "=");
        const char *value = variable + length + (variable[length] == '=');
        if (json_object_setn_new(object, variable, length, json_of_name(value)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static json_t *json_of_list(const struct field *field, const char *record)
{
    const char *items = *(const char *const *)(record + field->offset);
    size_t count = *(const size_t *)(record + field->count_offset);
    json_t *array = json_array();
    for (size_t i = 0; array && i < count; i++)
        array = json_with_item(array, json_of_record(field->fields, items + i * field->item_size));
    return array;
}

static json_t *json_of_version(unsigned version, unsigned scale)
{
    return version ? json_sprintf("%u.%u", version / scale, version % scale) : json_null();
}

static json_t *json_of_field(const struct field *field, const char *record)
{
    const void *member = record + field->offset;
    const unsigned *number = member;
    const struct rank *rank = member;
    const char *letter = member;
    switch (field->type) {
    case FIELD_STRING:
        return json_of_name(*(const char *const *)member);
    case FIELD_STRINGS:
        return json_of_names(member);
    case FIELD_VARIABLES:
        return json_of_variables(member);
    case FIELD_BOOL:
        return json_boolean(*(const bool *)member);
    case FIELD_INT:
        return json_integer(*(const int *)member);
    case FIELD_UNSIGNED:
        return json_integer(*number);
    case FIELD_RANK:
        return rank->known ? json_integer(rank->number) : json_null();
    case FIELD_SIZE:
        /* Only a corrupt header gives a size that is too large for JSON readers. */
        return *(const uint64_t *)member <= INT64_MAX ? json_integer(*(const int64_t *)member) : json_null();
    case FIELD_LETTER:
        return *letter ? json_stringn(letter, 1) : json_null();
    case FIELD_ARCH:
        return *number ? json_sprintf("sm_%u", *number) : json_null();
    case FIELD_TENTHS:
        return json_of_version(*number, 10);
    case FIELD_VERSION:
        return json_of_version(*number, 100);
    case FIELD_ENUM:
        return json_of_name(field->name_of(*number));
    case FIELD_OBJECT:
        return json_of_record(field->fields, member);
    case FIELD_LIST:
        return json_of_list(field, record);
    case FIELD_DERIVED:
        return field->derive(record);
    }
    return NULL;
}

static json_t *with_fields(json_t *object, const struct field *fields, const void *record)
{
    for (const struct field *field = fields; object && field->key; field++) {
        json_t *value = json_of_field(field, record);
        bool absent = field->required && field->type == FIELD_STRING && json_is_null(value);
        if (absent || json_object_set_new_nocheck(object, field->key, value) != 0) {
            json_decref(object);
            return absent ? json_null() : NULL;
        }
    }
    return object;
}

json_t *json_of_record(const struct field *fields, const void *record)
{
    return with_fields(json_object(), fields, record);
}

// NOLINTEND(misc-no-recursion)

json_t *json_of_report(const struct report *report)
{
    /* Without a seed, jansson would open /dev/urandom without O_CLOEXEC. A fixed seed is safe, because the keys are
     * ours. */
    json_object_seed(1);
    json_t *object = json_object();
    if (json_object_set_new(object, "format", json_string(REPORT_FORMAT)) != 0 ||
        json_object_set_new(object, "version", json_integer(REPORT_VERSION)) != 0) {
        json_decref(object);
        return NULL;
    }
    return with_fields(object, report_fields, report);
}

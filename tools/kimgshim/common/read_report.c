/* A report is parsed as JSON, checked for its format and version, and decoded by the tables in output/schema.c. */
#include "kimgshim/common/read_report.h"

#include "base/util.h"
#include "base/version.h"
#include "kimgshim/common/env.h"
#include "output/schema.h"

#include <errno.h>
#include <limits.h>

enum {
    ENUM_VALUES_TRIED = 64,
    MOST_DIGITS = 6, /* of an architecture, or of one part of a version */

    /* PyTorch's report, with 1,000 names for each affected library, is under 1 MiB. */
    LARGEST_REPORT = 64 << 20,
    MOST_VALUES = 2000000, /* a parsed value can take a hundred times the memory of its text */
    LONGEST_LIST = 10000,  /* of objects or variables; each finding is compared with the other lists */
    MOST_DEVICES = 256,    /* each finding is judged for each of them */
};

/* The path from the top of the report to the value being read, for an error message. */
struct json_place {
    const struct json_place *parent;
    const char *key; /* NULL for an item of an array */
    size_t index;
};

struct decoder {
    struct arena *arena;
    const char *error;
};

// NOLINTBEGIN(misc-no-recursion): as deep as the tables nest, whatever the file holds

static void add_place(struct text *text, const struct json_place *place)
{
    if (place->parent)
        add_place(text, place->parent);
    if (place->key)
        text_addf(text, "%s%s", place->parent ? "." : "", place->key);
    else
        text_addf(text, "[%zu]", place->index);
}

static bool refuse(struct decoder *decoder, const struct json_place *place, const char *what)
{
    struct text where = {0};
    add_place(&where, place);
    decoder->error = arena_printf(decoder->arena, "damaged: %s %s", text_to_arena(decoder->arena, &where), what);
    return false;
}

static bool decode_arch(const char *text, unsigned *sm)
{
    const char *rest = text && starts_with(text, "sm_") ? parse_number(text + strlen("sm_"), MOST_DIGITS, sm) : NULL;
    return rest && !*rest;
}

static bool decode_version(const char *text, unsigned scale, unsigned *number)
{
    struct version version = parse_version(text, MOST_DIGITS);
    *number = version.parts[0] * scale + version.parts[1];
    return version.count == 2 && !*version.rest && version.parts[1] < scale;
}

static unsigned decode_enum(const struct field *field, const char *name)
{
    for (unsigned value = 0; value < ENUM_VALUES_TRIED; value++)
        if (same_string(field->name_of(value), name))
            return value;
    return field->unknown;
}

static bool is_between(const json_t *json, json_int_t least, json_int_t most)
{
    return json_is_integer(json) && json_integer_value(json) >= least && json_integer_value(json) <= most;
}

/* Returns NULL, or what is wrong with the value. */
static const char *decode_scalar(struct arena *arena, const struct field *field, const json_t *json, void *member)
{
    const char *string = json_string_value(json);
    json_int_t integer = json_integer_value(json);
    switch (field->type) {
    case FIELD_STRING:
        *(const char **)member = name_of_json(arena, json);
        return string ? NULL : "is not a string";
    case FIELD_ENUM:
        *(unsigned *)member = decode_enum(field, string);
        return string ? NULL : "is not a string";
    case FIELD_BOOL:
        *(bool *)member = json_is_true(json);
        return json_is_boolean(json) ? NULL : "is not true or false";
    case FIELD_INT:
        *(int *)member = (int)integer;
        return is_between(json, INT_MIN, INT_MAX) ? NULL : "is not a whole number of 32 bits";
    case FIELD_UNSIGNED:
        *(unsigned *)member = (unsigned)integer;
        return is_between(json, 0, UINT_MAX) ? NULL : "is not a whole number from 0 to 4294967295";
    case FIELD_RANK:
        *(struct rank *)member = (struct rank){true, (unsigned)integer};
        return is_between(json, 0, INT_MAX) ? NULL : "is not a whole number from 0 to 2147483647";
    case FIELD_SIZE:
        *(uint64_t *)member = (uint64_t)integer;
        return is_between(json, 0, INT64_MAX) ? NULL : "is not a whole number from 0 up";
    case FIELD_LETTER:
        if (!string || string[0] < 'a' || string[0] > 'z' || string[1])
            return "is not one small letter";
        *(char *)member = string[0];
        return NULL;
    case FIELD_ARCH:
        return decode_arch(string, member) ? NULL : "is not an architecture such as \"sm_86\"";
    case FIELD_TENTHS:
        return decode_version(string, 10, member) ? NULL : "is not a version such as \"12.9\"";
    case FIELD_VERSION:
        return decode_version(string, 100, member) ? NULL : "is not a version such as \"8.8\"";
    default:
        return NULL;
    }
}

static bool decode_strings(struct decoder *decoder, const json_t *json, const struct json_place *place,
                           struct strings *list)
{
    if (!json_is_array(json))
        return refuse(decoder, place, "is not an array");
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *item = json_array_get(json, i);
        if (!json_is_string(item))
            return refuse(decoder, &(struct json_place){place, NULL, i}, "is not a string");
        xstrings_add(decoder->arena, list, name_of_json(decoder->arena, item), NULL);
    }
    return true;
}

static bool decode_variables(struct decoder *decoder, const json_t *json, const struct json_place *place,
                             struct strings *list)
{
    if (!json_is_object(json))
        return refuse(decoder, place, "is not an object");
    if (json_object_size(json) > LONGEST_LIST)
        return refuse(decoder, place, "has more than 10,000 items");
    const char *name;
    const json_t *item;
    json_object_foreach ((json_t *)json, name, item) {
        if (!json_is_string(item))
            return refuse(decoder, &(struct json_place){place, name, 0}, "is not a string");
        const char *value = name_of_json(decoder->arena, item);
        xstrings_addf(decoder->arena, list, "%s=%s", name, value);
    }
    return true;
}

static bool decode_record(struct decoder *decoder, const struct field *fields, const json_t *json,
                          const struct json_place *place, char *record);

static bool decode_list(struct decoder *decoder, const struct field *field, const json_t *json,
                        const struct json_place *place, char *record)
{
    if (!json_is_array(json))
        return refuse(decoder, place, "is not an array");
    size_t count = json_array_size(json);
    if (count > MOST_DEVICES && same_string(field->key, "devices"))
        return refuse(decoder, place, "has more than 256 items");
    if (count > LONGEST_LIST)
        return refuse(decoder, place, "has more than 10,000 items");
    char *items = arena_alloc(decoder->arena, count, field->item_size);
    *(char **)(record + field->offset) = items;
    *(size_t *)(record + field->count_offset) = count;
    for (size_t i = 0; i < count; i++)
        if (!decode_record(decoder, field->fields, json_array_get(json, i), &(struct json_place){place, NULL, i},
                           items + i * field->item_size))
            return false;
    return true;
}

static bool decode_field(struct decoder *decoder, const struct field *field, const json_t *json,
                         const struct json_place *place, char *record)
{
    void *member = record + field->offset;
    if (!json || json_is_null(json))
        return !field->required || refuse(decoder, place, "is missing");
    if (field->type == FIELD_OBJECT)
        return decode_record(decoder, field->fields, json, place, member);
    if (field->type == FIELD_LIST)
        return decode_list(decoder, field, json, place, record);
    if (field->type == FIELD_STRINGS)
        return decode_strings(decoder, json, place, member);
    if (field->type == FIELD_VARIABLES)
        return decode_variables(decoder, json, place, member);
    const char *what = decode_scalar(decoder->arena, field, json, member);
    return !what || refuse(decoder, place, what);
}

static bool decode_record(struct decoder *decoder, const struct field *fields, const json_t *json,
                          const struct json_place *place, char *record)
{
    if (place && !json_is_object(json))
        return refuse(decoder, place, "is not an object");
    for (const struct field *field = fields; field->key; field++)
        if (!decode_field(decoder, field, json_object_get(json, field->key), &(struct json_place){place, field->key, 0},
                          record))
            return false;
    return true;
}

// NOLINTEND(misc-no-recursion)

const char *record_of_json(struct arena *arena, const struct field *fields, const json_t *json, void *record)
{
    struct decoder decoder = {.arena = arena};
    decode_record(&decoder, fields, json, NULL, record);
    return decoder.error;
}

static const char *check_format(struct arena *arena, const json_t *json)
{
    const char *format = json_string_value(json_object_get(json, "format"));
    if (same_string(format, "kimgshim-check"))
        return "this is the output of 'kimgshim check', not a report saved by the shim";
    if (!same_string(format, REPORT_FORMAT))
        return "not a saved report: its \"format\" is not \"" REPORT_FORMAT "\"";
    long long version = json_integer_value(json_object_get(json, "version"));
    if (version < 1)
        return "damaged: its \"version\" is not a number from 1 up";
    if (version > REPORT_VERSION)
        return arena_printf(
            arena, "format version %lld is newer than this kimgshim (%s) can read, which is %d; use a newer kimgshim",
            version, KIMGSHIM_VERSION, REPORT_VERSION);
    return NULL;
}

static const char *read_utf8(struct arena *arena, const char *bytes, size_t size, struct report *report)
{
    if (size == 0)
        return "the file is empty";
    json_error_t syntax;
    json_t *json = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, &syntax);
    if (!json)
        return arena_printf(arena, "not valid JSON at line %d, column %d: %s", syntax.line, syntax.column, syntax.text);
    const char *error = check_format(arena, json);
    error = error ? error : record_of_json(arena, report_fields, json, report);
    json_decref(json);
    return error;
}

/* Windows PowerShell's ">" and Notepad's "Unicode" write UTF-16. Each unit beyond ASCII is rewritten as a JSON escape,
 * which the parser then decodes. */
static const char *read_utf16(struct arena *arena, const unsigned char *bytes, size_t size, struct report *report)
{
    bool big_endian = bytes[0] == 0xfe;
    struct text text = {0};
    for (size_t i = 2; i + 1 < size; i += 2) {
        unsigned unit = (unsigned)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
        if (unit < 0x80)
            text_add_bytes(&text, &(char){(char)unit}, 1);
        else
            text_addf(&text, "\\u%04x", unit);
    }
    const char *error = read_utf8(arena, text_str(&text), text.length, report);
    text_free(&text);
    return error;
}

const char *report_read_bytes(struct arena *arena, const void *bytes, size_t size, struct report *report)
{
    *report = (struct report){0};
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return read_utf16(arena, bytes, size, report);
    size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return read_utf8(arena, mark ? (const char *)bytes + mark : bytes, size - mark, report);
}

/* Every value but the first follows one of these signs. Signs in strings are counted too, but a report has few. */
static bool has_too_many_values(const struct text *bytes)
{
    size_t count = 0;
    for (size_t i = 0; bytes->length > MOST_VALUES && i < bytes->length; i++)
        count += bytes->data[i] == ',' || bytes->data[i] == '[' || bytes->data[i] == '{';
    return count > MOST_VALUES;
}

const char *report_load(const char *path, struct text *bytes)
{
    int error = input_read(path, LARGEST_REPORT, bytes);
    if (error)
        return error == EFBIG ? "larger than 64 MiB, which no report is" : strerror(error);
    return has_too_many_values(bytes) ? "holds more than 2,000,000 values, which no report does" : NULL;
}

const char *report_read_file(struct arena *arena, const char *path, struct report *report)
{
    struct text bytes = {0};
    const char *error = report_load(path, &bytes);
    if (!error)
        error = report_read_bytes(arena, text_str(&bytes), bytes.length, report);
    text_free(&bytes);
    return error;
}

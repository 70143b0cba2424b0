/* Converts names, records and reports to JSON, and JSON to text.
 *
 * A JSON string must be UTF-8, but a file name need not be. Each invalid byte is written as U+FFFD and two hexadecimal
 * digits, and so is each byte of a real U+FFFD. Every name can be restored, except for what host/urls.h hides. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "model/report.h"

#include <jansson.h>

/* A new string, or null for NULL. NULL when memory ran out. */
json_t *json_of_name(const char *name);

/* A new array of them; NULL when memory ran out. */
json_t *json_of_names(const struct strings *names);

/* The name that json_of_name made this string from; NULL when memory ran out. */
const char *name_of_json(struct arena *arena, const json_t *string);

struct field;

/* A new object with these fields of the record (see output/schema.h); NULL when memory ran out. */
json_t *json_of_record(const struct field *fields, const void *record);

/* The whole saved form of a report, as a new object; NULL when memory ran out. */
json_t *json_of_report(const struct report *report);

/* Appends the value, indented, and a newline. */
void text_add_json(struct text *text, const json_t *value);

/* Appends `item` and returns the array. If either is NULL or memory runs out, frees both and returns NULL. */
json_t *json_with_item(json_t *array, json_t *item);

/* Reads a saved report into a struct report.
 *
 * Each function returns NULL, or else an error text that can follow the file's name and a colon. The report and that
 * text live in the arena. Absent keys, and keys from a later release, are skipped. So any string may be NULL, except
 * the items of a struct strings and a component's name, and there may be no findings. */
#pragma once

#include "base/text.h"
#include "output/json.h"

const char *report_read_bytes(struct arena *arena, const void *bytes, size_t size, struct report *report);

/* Appends the file's bytes, if they are within the limits for a report. The path may name a pipe, and "-" is standard
 * input. */
const char *report_load(const char *path, struct text *bytes);

/* Calls report_load and then report_read_bytes. */
const char *report_read_file(struct arena *arena, const char *path, struct report *report);

/* Reads an object that json_of_record made with the same fields. */
const char *record_of_json(struct arena *arena, const struct field *fields, const json_t *json, void *record);

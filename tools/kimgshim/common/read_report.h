/* A saved report, back as a struct report.
 *
 * Each function returns NULL, or else what is wrong, in words that can follow the file's name and a colon. The report
 * and those words live in the arena. Keys that are absent, or from a later release, are passed over: expect any string
 * to be NULL, except the items of a struct strings and a component's name. There may be no findings. */
#pragma once

#include "base/text.h"
#include "model/report.h"

const char *report_read_bytes(struct arena *arena, const void *bytes, size_t size, struct report *report);

/* The path may name a pipe; "-" is standard input. */
const char *report_load(const char *path, struct text *bytes);

/* The two together. */
const char *report_read_file(struct arena *arena, const char *path, struct report *report);

/* JSON into a struct report, by the tables that wrote it. */
#pragma once

#include "output/schema.h"

/* Returns NULL, or which value is wrong and how. Fills a zeroed report. Check arena->exhausted afterwards. */
const char *report_decode(struct arena *arena, const json_t *json, struct report *report);

/* A report may be a stranger's, and a short mangled name can keep the demangler busy for ever. */
#pragma once

#include "model/report.h"
#include "output/json.h"

/* Whether every name that would be demangled to show the report is safe to demangle. `tried` remembers the names that
 * passed: it starts as NULL, and is freed with json_decref. */
bool mangled_names_are_safe(json_t **tried, struct arena *arena, const struct report *report);

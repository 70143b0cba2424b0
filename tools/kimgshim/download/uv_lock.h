/* Reads what a uv project's lock file says about one package. uv writes that file with one entry on each line. */
#pragma once

#include "base/arena.h"

#include <jansson.h>

/* What uv_lock_index has read of one project, so that it reads the files once. Starts as {0}. */
struct uv_sources {
    const char *settings; /* pyproject.toml, if it has [tool.uv.sources] */
    json_t *indexes;      /* for each package, its index or null; the caller frees it */
};

/* The index that the project's [tool.uv.sources] takes the package from, which `uv pip` would not use; or NULL. */
const char *uv_lock_index(struct arena *arena, const char *project, struct uv_sources *sources, const char *package);

/* The options with which `uv add` replaces the project's own requirement on the package: its workspace member, and its
 * extra or group. A requirement that excludes `version` is preferred. */
struct strings uv_lock_place(struct arena *arena, const char *project, const char *package, const char *version);

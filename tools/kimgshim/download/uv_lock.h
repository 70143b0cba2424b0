/* Reads what a uv project's lock file says. uv writes that file with one entry on each line. */
#pragma once

#include "kimgshim/download/python.h"

/* Adds the index that the project's [tool.uv.sources] gives each package on this machine. `uv pip` ignores those. */
void uv_lock_sources(struct arena *arena, const struct python_environment *python, json_t *sources);

/* The options with which `uv add` replaces the project's own requirement on the package: its workspace member, and its
 * extra or group. A requirement that excludes `version` is preferred. `is_required` is set if there is such a
 * requirement. */
struct strings uv_lock_place(struct arena *arena, const char *project, const char *package, const char *version,
                             bool *is_required);

/* The lock, and the pyproject.toml of each member of the workspace, as paths below the project. */
struct strings uv_lock_files(struct arena *arena, const char *project);

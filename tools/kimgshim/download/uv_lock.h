/* Reads what a uv project's lock file says. uv writes that file with one entry on each line. */
#pragma once

#include "kimgshim/download/python.h"

/* Adds the index that the project's [tool.uv.sources] gives each package on this machine. `uv pip` ignores those. */
void uv_lock_sources(struct arena *arena, const struct python_environment *python, json_t *sources);

/* One requirement of the project or of a member of its workspace. Any string but `file` may be NULL. */
struct uv_requirement {
    const char *name; /* NULL in the item that stands for the member itself */
    const char *bounds, *marker, *index;
    const char *file;     /* the pyproject.toml, as a path from the project */
    struct strings place; /* the options with which `uv add` replaces it: its member, and its extra or group */
};

struct uv_requirements {
    struct uv_requirement *items;
    size_t count;
};

struct uv_requirements uv_lock_requirements(struct arena *arena, const char *project);

/* The best place for a pin of the package. That is a requirement that excludes `version`, if there is one. */
struct strings uv_lock_place(struct arena *arena, const char *project, const char *package, const char *version);

/* Questions about all the loaded objects, and the path of one. Any thread may call these functions. */
#pragma once

#include "base/arena.h"
#include "loaded/link_map.h"

struct object_list {
    struct object *items;
    size_t count;
};

/* The loaded objects, in load order. They may be unloaded at any time, so each has only its name, bias and range. */
struct object_list objects_list(struct arena *arena);

/* Whether the file name of some object starts with `prefix`. */
bool objects_include(const char *prefix);

/* The first definition in any object, even one opened RTLD_LOCAL; or NULL. */
void *objects_symbol(const char *name);

/* The path of this process's executable, or NULL. */
const char *program_path(struct arena *arena);

/* The absolute path, with its directories resolved and the file name under which it was loaded; or NULL. */
const char *object_path(struct arena *arena, const struct object *object);

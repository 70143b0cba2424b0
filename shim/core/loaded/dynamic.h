/* Reads the dynamic section of an object that is loaded in this process. Any thread may call these functions.
 *
 * dlsym could do some of this, but it takes the loader's lock and clears the program's dlerror text. Without a window,
 * dynamic_symbol calls nothing in libc, because a sanitizer calls our dlsym before its own strcmp works. */
#pragma once

#include "base/source.h"

#include <link.h>

struct dynamic {
    uintptr_t bias; /* added to link-time addresses */
    const ElfW(Dyn) * entries;
    struct window *window; /* over the whole memory, if the object may be unloaded while it is read; else NULL */
};

/* A copy of a soname or a version's name, cut if it is longer than real ones are. "" means that there is none. */
struct short_name {
    char text[128];
};

/* The function or variable that the object itself defines under this name, or NULL. */
void *dynamic_symbol(struct dynamic object, const char *name);

struct short_name dynamic_soname(struct dynamic object);

/* The version under which the object defines this name. */
struct short_name dynamic_version_of(struct dynamic object, const char *name);

/* The functions below are only for an object that stays loaded, and so has no window. */

/* The version under which the object imports this name. */
struct short_name dynamic_version_wanted(struct dynamic object, const char *name);

/* The exported function that covers this address, or NULL. */
const char *dynamic_function_at(struct dynamic object, uintptr_t address);

bool dynamic_needs(struct dynamic object, const char *soname);

struct import_visitor {
    bool (*visit)(const char *name, const void *target, void *context);
    void *context;
    uintptr_t own_start, own_end; /* an import that points into this range is not yet bound, and is skipped */
};

/* Calls `visit` for each import that the loader has bound, until it returns true, and returns that. */
bool dynamic_visit_imports(struct dynamic object, const struct import_visitor *visitor);

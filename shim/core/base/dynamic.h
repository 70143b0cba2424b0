/* Reads the dynamic section of an object that is loaded in this process. Any thread may call these functions while the
 * object is loaded.
 *
 * dlsym could do some of this, but it takes the loader's lock and clears the program's dlerror text. Nothing here calls
 * libc, because a sanitizer calls our dlsym before its own strcmp works. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct dynamic {
    uintptr_t bias; /* added to link-time addresses */
    const ElfW(Dyn) * entries;
};

/* The function or variable that the object itself defines under this name, or NULL. */
void *dynamic_symbol(struct dynamic object, const char *name);

/* The exported function that covers this address, or NULL. */
const char *dynamic_function_at(struct dynamic object, uintptr_t address);

/* Returns "" if the object has no soname. */
const char *dynamic_soname(struct dynamic object);

bool dynamic_needs(struct dynamic object, const char *soname);

/* The version under which the object defines this name, or NULL. */
const char *dynamic_version_of(struct dynamic object, const char *name);

/* Whether the loader would let `importer`'s reference to `name` bind to `definer`, going by symbol versions. */
bool dynamic_versions_agree(struct dynamic importer, struct dynamic definer, const char *name);

/* Whether the loader has bound any of the object's imports to an address in this range. */
bool dynamic_bound_into(struct dynamic object, uintptr_t start, uintptr_t end);

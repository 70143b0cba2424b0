/* Maps the driver's handles to the modules that were loaded for them. Call with the lock held. */
#pragma once

#include "track/module_ref.h"

struct load {
    /* A runtime keeps its fatbin wrapper while it is loaded, so the wrapper is read only when something fails. Any
     * other image may be freed at once, so its headers are kept in `ref`. */
    const void *wrapper;
    struct module_ref ref;
    bool failed; /* the driver has refused its images */
};

/* Returns the load that a library, module or kernel handle came from, or NULL. For a kernel's handle it sets *kernel to
 * the name, and otherwise to NULL. */
const struct load *load_of(struct arena *arena, const void *handle, const char **kernel);

void load_note_failure(const void *handle);

bool load_read(struct arena *arena, const struct load *load, struct module_ref *ref);

/* Calls `visit` for each failed load that a runtime made from this object, until it returns true. */
bool loads_visit_failed(const struct object *object, bool (*visit)(const struct load *load, void *context),
                        void *context);

bool wrapper_failed_to_load(const void *wrapper);

size_t loads_seen(void);

/* link_inputs.c: returns a recent input that the driver's linker dropped and that held this kernel, or NULL. It is
 * valid while the lock is held. */
const struct module_ref *dropped_input_with(const char *kernel);

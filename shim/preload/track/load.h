/* What is kept of an image that the driver has accepted, so that a later failure can be explained. Keeping it makes no
 * system call, unless the image already shows a fault. */
#pragma once

#include "track/module_ref.h"

/* One of `wrapper`, `path` and `ref` is set. */
struct load {
    const void *wrapper;   /* a runtime keeps its fatbin wrapper while it is loaded, so that is read only on failure */
    const char *path;      /* as the program gave it; a file too is read only on failure */
    int64_t time;          /* when the file was loaded */
    struct module_ref ref; /* the headers of any other image, which may be freed at once; its origin is not yet set */
};

/* `driver` is an address that may be in the driver. False when memory ran out. */
bool load_describe(struct arena *arena, const void *image, const char *path, const void *driver, struct load *load);

/* Call at start-up. Loads do not ask for the working directory, so a relative path is tried in this one too. */
void loads_note_first_directory(void);

bool load_copy(struct arena *arena, const struct load *load, struct load *copy);

/* Reads the module now. A file that has been changed or removed since gives a module with no images. The result may
 * point into `load`. */
bool load_read(struct arena *arena, const struct load *load, struct module_ref *ref);

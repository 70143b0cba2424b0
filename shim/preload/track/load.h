/* What is kept of an image that the driver has accepted, so that a later failure can be explained. Keeping it makes no
 * system call, unless the image already shows a fault. */
#pragma once

#include "image/stubs.h"
#include "route/routes.h"
#include "track/module_ref.h"

/* One of `wrapper`, `path` and `ref` is set. */
struct load {
    const void *wrapper;   /* a runtime keeps its fatbin wrapper while it is loaded, so that is read only on failure */
    const char *path;      /* as the program gave it; a file too is read only on failure */
    int64_t time;          /* when the file was loaded */
    struct module_ref ref; /* the headers of any other image, which may be freed at once; its origin is not yet set */

    /* How a launch learns whether a kernel is a stub. At most one of these is set. */
    struct object_span home; /* the loaded object that holds the wrapper or the image */
    bool preserved;          /* the program has promised to keep the image */
    struct stubs stubs;      /* of any other image in memory: those that are worth a finding */
};

/* What the driver was given to load. */
struct load_request {
    const void *image;
    const char *path;   /* if there is no image */
    const void *driver; /* an address that may be in the driver */
    bool preserved;     /* the program has promised to keep the image */
    bool for_link;      /* it went to the driver's linker, so it is never launched itself */
};

/* False when memory ran out. */
bool load_describe(struct arena *arena, const struct load_request *request, struct load *load);

/* Call at start-up. Loads do not ask for the working directory, so a relative path is tried in this one too. */
void loads_note_first_directory(void);

/* The copy has no `stubs`. */
bool load_copy(struct arena *arena, const struct load *load, struct load *copy);

/* Reads the module now. A file that has been changed or removed since gives a module with no images. The result may
 * point into `load`. */
bool load_read(struct arena *arena, const struct load *load, struct module_ref *ref);

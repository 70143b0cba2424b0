/* A container image, as `docker save`, skopeo or an OCI tool writes it. Its manifests may come after its layers, so
 * every layer is read as it passes, and applied at the end. */
#pragma once

#include "kimgshim/check/input/changes.h"

enum {
    DOCUMENT_LIMIT = 4 << 20 /* the size of manifest that registries must accept */
};

struct layer {
    struct changes changes;
    struct contents *contents; /* of the layer's own file */
    bool readable;
    bool listed; /* an image includes it */
};

/* Starts as {0}. */
struct container {
    struct arena arena;
    struct blob *blobs; /* by name */
    size_t document_bytes;
};

/* Whether a member of this name would be a layer, if the archive were an image. */
bool container_names_layer(const char *name);

/* Takes the member if it may be an index, a manifest or an image's configuration. */
bool container_add_document(struct container *container, const char *name, const struct source *source);

void container_add_link(struct container *container, const char *name, const char *target);

struct layer *container_add_layer(struct container *container, const char *name, struct contents *contents);

/* Adds a tree to the archive's contents for each image that it held. Frees the container. */
void container_finish(struct container *container, struct reading *reading, struct contents *contents);

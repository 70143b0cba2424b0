/* A container image, as `docker save` or an OCI tool writes it. Its manifests may come after its layers, so every
 * layer is checked as it passes. At the end, each image gets a copy of the records that reach its file system. */
#pragma once

#include "kimgshim/check/input/layer.h"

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

/* NULL when memory ran out. */
struct layer *container_add_layer(struct container *container, const char *name, const struct input *input);

/* If the archive held images, applies their layers to the records. Frees the container. */
void container_finish(struct container *container, struct results *results, const struct input *input);

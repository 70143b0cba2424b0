/* A container image, as `docker save` or an OCI tool writes it. Its manifest may come after its layers, so every
 * layer is checked as it passes, and the records that do not reach the final file system are dropped at the end. */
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

/* Takes the member if it is a manifest, another JSON blob, or a link to a layer. */
bool container_note(struct container *container, const struct member *member);

/* NULL when memory ran out. */
struct layer *container_add_layer(struct container *container, const char *name, size_t first_record);

/* If the archive was an image, applies its layers to the survey's records. Frees the container. */
void container_finish(struct container *container, struct survey *survey, const struct input *input);

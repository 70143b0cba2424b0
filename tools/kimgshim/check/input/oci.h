/* A container image, as `docker save` or an OCI tool writes it. Its manifest may come after its layers, so every
 * layer is checked as it passes, and the records that do not reach the final file system are dropped at the end. */
#pragma once

#include "kimgshim/check/input/archive_reader.h"

struct hard_link {
    const char *path, *target;
};

/* One layer, with the paths that it replaces or deletes in the layers below it. */
struct layer {
    bool readable;
    size_t first_record, end_record; /* the range of the records that it gave */
    uint64_t *changes;               /* hashes of paths */
    size_t change_count;
    struct hard_link *links;
    size_t link_count;
};

/* Records which path the member replaces or deletes in lower layers. False for a whiteout, which is not a file. */
bool layer_note(struct arena *arena, struct layer *layer, const struct member *member);

/* Call this after the last member, and before layer_hides. */
void layer_end(struct layer *layer, size_t end_record, bool readable);

bool layer_hides(const struct layer *layer, const char *path);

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

/* If the archive was an image, applies its layers to the records. Frees the container. */
void container_finish(struct container *container, struct results *results, const struct input *input);

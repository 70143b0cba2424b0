/* Lists the images that an OCI index or Docker's manifest.json describes. */
#pragma once

#include "base/arena.h"

#include <jansson.h>

/* The platform and the name hold only letters, digits and a few signs, whatever the manifest says. */
struct container_image {
    const char *platform;  /* "linux/arm64", or NULL */
    const char *name;      /* its tag, or NULL */
    struct strings layers; /* the names of members, lowest first */
};

struct image_list {
    struct arena *arena;
    json_t *(*load)(const void *context, const char *member); /* NULL if it is absent or is not JSON */
    const void *context;

    struct container_image *images;
    size_t count;
    bool has_index; /* an index lists manifests, although they may be absent */
};

/* Fills in the second part of the list. An image with several tags is listed once, and attestations are left out. */
void manifests_read(struct image_list *list);

/* Whether the document is the manifest.json of `docker save` or of skopeo's `dir:`. */
bool manifest_marks_image(const json_t *document);

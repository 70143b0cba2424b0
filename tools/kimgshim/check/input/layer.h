/* One layer of a container image, with the paths that it replaces or deletes in the layers below it. */
#pragma once

#include "kimgshim/check/input/members.h"

struct layer {
    struct input input; /* only its `path` and `member` are kept */
    bool readable;
    bool listed; /* an image that was judged includes it */
    struct members members;
    uint64_t *changes; /* hashes of paths */
    size_t change_count;
};

/* Records which path the member replaces or deletes in lower layers. False for a whiteout, which is not a file. */
bool layer_note(struct arena *arena, struct layer *layer, const struct member *member);

/* Call this after the last member, and before layer_hides. */
void layer_end(struct layer *layer, bool readable);

bool layer_hides(const struct layer *layer, const char *path);

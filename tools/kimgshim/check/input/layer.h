/* One layer of a container image: which paths of the layers below it does it replace or delete? */
#pragma once

#include "kimgshim/check/input/archive_reader.h"

struct hard_link {
    const char *path, *target;
};

struct layer {
    bool readable;
    size_t first_record, end_record; /* the survey's records that it gave */
    uint64_t *changes;               /* hashes of paths */
    size_t change_count;
    struct hard_link *links;
    size_t link_count;
};

/* Takes note of a member. False for a whiteout, which is no file. */
bool layer_note(struct arena *arena, struct layer *layer, const struct member *member);

/* Call this after the last member, and before layer_hides. */
void layer_end(struct layer *layer, size_t end_record, bool readable);

bool layer_hides(const struct layer *layer, const char *path);

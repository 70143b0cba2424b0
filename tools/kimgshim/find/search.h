/* Chooses which release to read next. Pure functions.
 *
 * The releases that cover a GPU usually form one run, since old ones lack new GPUs and new ones drop old GPUs. So the
 * search first looks for any release in the run, and then bisects towards its newest. */
#pragma once

#include "base/arena.h"

enum release_state {
    RELEASE_UNREAD = 0,
    RELEASE_COVERS,
    RELEASE_TOO_NEW, /* it has dropped a GPU or needs a newer driver, so an older one may work */
    RELEASE_FAILS,   /* for any other reason, which says nothing of the releases around it */
};

/* The state of a release that fails for these causes, given as a set of bits. */
enum release_state state_of_failure(unsigned causes);

/* `states` is newest first. Returns `count` once the search is over. With `all`, no release newer than the answer stays
 * unread. */
size_t choose_release(const enum release_state *states, size_t count, bool all);

/* The same, but the releases that the catalog doubts are passed over, unless none of the others covers. */
size_t choose_with_doubts(struct arena *arena, const enum release_state *states, const bool *doubted, size_t count,
                          bool all);

/* Stores every distinct finding of this process, emitted or deferred. Call with the lock held. */
#pragma once

#include "base/util.h"
#include "model/finding.h"

/* Lives as long as the process, since the program may keep its error text. */
struct stored_finding {
    struct finding finding;
    bool deferred;
    struct strings error_texts;
    struct arena arena;
    UT_hash_handle hh;
};

/* Stores the finding with the calling thread's stacks, and returns it, or an equal one stored earlier; NULL if there is
 * no room. Takes ownership of the arena that holds the finding. */
struct stored_finding *findings_store(struct arena *arena, const struct finding *finding, bool deferred);

size_t findings_deferred(void);

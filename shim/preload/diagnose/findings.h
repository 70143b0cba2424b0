/* Every distinct finding of this process, spoken or held. Call with the lock held. */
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

/* Returns the incident for this finding, which may be an earlier one; NULL if there is no room. Takes over the arena
 * that the finding lives in, and adds the calling thread's stacks. */
struct stored_finding *findings_store(struct arena *arena, const struct finding *finding, bool deferred);

size_t findings_deferred(void);

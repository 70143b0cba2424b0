/* Every distinct finding of this process, spoken or held. Call with the lock held. */
#pragma once

#include "base/util.h"
#include "model/finding.h"

/* Lives as long as the process, since the program may keep its error text. */
struct incident {
    struct finding finding;
    bool held;
    struct strings error_texts;
    struct arena arena;
    UT_hash_handle hh;
};

/* Returns the incident for this finding, which may be an earlier one; NULL if there is no room. Takes over the arena
 * that the finding lives in, and adds the calling thread's stacks. */
struct incident *incident_record(struct arena *arena, const struct finding *finding, bool held);

size_t incidents_held(void);

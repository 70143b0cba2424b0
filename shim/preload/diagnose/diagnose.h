/* Turns a failed call into a finding, and decides whether it is news. Call with the lock held. */
#pragma once

#include "model/finding.h"
#include "track/failure_cache.h"

enum disposition {
    DISPOSITION_IGNORE, /* the failure is not about missing code */
    DISPOSITION_NESTED, /* another of our wrappers will hear of it, and knows more */
    DISPOSITION_DEFER,  /* healthy programs meet such failures */
    DISPOSITION_EMIT,
};

/* Fills what was observed, apart from the stacks, and the cause. */
enum disposition diagnose(struct arena *arena, const struct failure *failure, struct finding *finding);

/* Turns a failed call into a finding, and decides whether it is news. Call with the lock held. */
#pragma once

#include "model/finding.h"
#include "track/failure_cache.h"

enum news {
    NEWS_NONE,   /* the failure is not about missing code */
    NEWS_NESTED, /* another of our wrappers will hear of it, and knows more */
    NEWS_HELD,   /* healthy programs meet such failures */
    NEWS_SPOKEN,
};

/* Fills what was observed, apart from the stacks, and the cause. */
enum news diagnose(struct arena *arena, const struct failure *failure, struct finding *finding);

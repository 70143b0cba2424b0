/* Turns a failed call into a finding, and decides whether to print it. Call through run_isolated. */
#pragma once

#include "base/clock.h"
#include "findings/findings.h"
#include "track/failure_cache.h"

/* Fills in the finding's cause and what was observed, except for the stacks. After the deadline, the rest of the
 * library is read only if that is needed to decide whether to print. */
enum disposition diagnose(struct arena *arena, const struct failure *failure, struct deadline deadline,
                          struct finding *finding);

/* Recent failures and what came of them, so that a program which fails in a loop is not diagnosed each time.
 * Call with the lock held. */
#pragma once

#include "track/failure.h"

struct incident;

/* Whether the failure has been seen before. *incident may be NULL, if it was none of our business. */
bool repeats_find(const struct failure *failure, struct incident **incident);
void repeats_add(const struct failure *failure, struct incident *incident);

/* For when an address or handle may come to mean something else. */
void repeats_forget(void);

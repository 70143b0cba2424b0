/* Lets one thread at a time do slow work, such as saving the report. Others wait for it, but never without a limit. */
#pragma once

#include "base/clock.h"

#include <stdatomic.h>

/* Starts as {0}. */
struct turn {
    atomic_bool taken;
};

/* False if another thread still has the turn after this long. */
bool turn_take(struct turn *turn, int wait_ms);
void turn_end(struct turn *turn);

/* Time limits, and a way for threads to take turns that never waits without one. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A moment on the monotonic clock. */
struct deadline {
    int64_t nanoseconds;
};

#define NO_DEADLINE ((struct deadline){INT64_MAX})

struct deadline deadline_in(int milliseconds);
bool deadline_has_passed(struct deadline deadline);

/* Sleeps for a millisecond, unless the deadline has passed. Returns whether it slept. */
bool wait_a_moment(struct deadline deadline);

/* Lets one thread at a time do slow work, such as saving the report. Starts as {0}. */
struct turn {
    atomic_bool taken;
};

/* False if another thread still has the turn at the deadline. */
bool turn_take(struct turn *turn, struct deadline deadline);
void turn_end(struct turn *turn);

/* Time limits. */
#pragma once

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

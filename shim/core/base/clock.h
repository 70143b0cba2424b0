/* Time limits, and the time of day. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A moment on the monotonic clock. */
struct deadline {
    int64_t nanoseconds;
};

#define NO_DEADLINE ((struct deadline){INT64_MAX})

struct deadline deadline_in(int milliseconds);
bool deadline_has_passed(struct deadline deadline);

/* Sleeps for a millisecond, unless the deadline has passed. Returns whether it slept. */
bool wait_a_moment(struct deadline deadline);

/* Nanoseconds on the clock that dates files, which all processes share. */
int64_t time_of_day(void);

static inline int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

#include "base/clock.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    NANOSECONDS_PER_MS = 1000000
};

struct deadline deadline_in(int milliseconds)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (struct deadline){nanoseconds_of(now) + (int64_t)milliseconds * NANOSECONDS_PER_MS};
}

bool deadline_has_passed(struct deadline deadline)
{
    return deadline_in(0).nanoseconds >= deadline.nanoseconds;
}

bool wait_a_moment(struct deadline deadline)
{
    if (deadline_has_passed(deadline))
        return false;
    /* The system call is made directly, because nanosleep is a cancellation point. */
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = NANOSECONDS_PER_MS}, NULL);
    return true;
}

int64_t time_of_day(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds_of(now);
}

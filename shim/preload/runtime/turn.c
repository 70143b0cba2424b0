#include "runtime/turn.h"

#include "runtime/isolate.h"

struct turn_wait {
    struct turn *turn;
    struct deadline deadline;
};

static void wait_until_free(void *context)
{
    const struct turn_wait *wait = context;
    while (wait->turn->taken && wait_a_moment(wait->deadline))
        continue;
}

bool turn_take(struct turn *turn, int wait_ms)
{
    struct turn_wait wait = {turn, deadline_in(wait_ms)};
    while (atomic_exchange(&turn->taken, true)) {
        if (deadline_has_passed(wait.deadline))
            return false;
        run_interruptibly(wait_until_free, &wait);
    }
    return true;
}

void turn_end(struct turn *turn)
{
    turn->taken = false;
}

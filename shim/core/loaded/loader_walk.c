#include "loaded/loader_walk.h"

#include "base/clock.h"
#include "base/util.h"

#include <stdatomic.h>

enum {
    LONGEST_WAIT_MS = 200
};

static atomic_int walks, forks;
static _Atomic int64_t fork_deadline;
static atomic_bool ever_walked;
static THREAD_LOCAL int own_walks;
static THREAD_LOCAL bool forking;

/* A nested walk never waits, since the fork is waiting for the outer one. */
static void begin_walk(void)
{
    KEEP_ERRNO;
    ever_walked = true;
    walks++;
    for (bool waited = true; waited && forks && !forking && !own_walks; walks++) {
        walks--;
        waited = wait_a_moment((struct deadline){fork_deadline});
    }
    own_walks++;
}

void loader_walk(int (*visit)(struct dl_phdr_info *info, size_t size, void *context), void *context)
{
    begin_walk();
    dl_iterate_phdr(visit, context);
    own_walks--;
    walks--;
}

void loader_walks_before_fork(void)
{
    forking = ever_walked;
    if (!forking)
        return;
    struct deadline deadline = deadline_in(LONGEST_WAIT_MS);
    fork_deadline = deadline.nanoseconds;
    forks++;
    while (walks > own_walks && wait_a_moment(deadline))
        continue;
}

void loader_walks_in_parent(void)
{
    forks -= forking;
    forking = false;
}

void loader_walks_in_child(void)
{
    if (ever_walked) {
        forks = 0;
        walks = own_walks;
    }
    forking = false;
}

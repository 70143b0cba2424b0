#include "track/progress.h"

#include "base/clock.h"

#include <stdatomic.h>

static int64_t start;
static _Atomic int64_t latest;

void progress_note_start(void)
{
    start = time_of_day();
}

bool happened_in_this_run(int64_t time)
{
    return start && time > start && time <= time_of_day();
}

void progress_note(void)
{
    atomic_store_explicit(&latest, time_of_day(), memory_order_relaxed);
}

bool progress_since(int64_t time)
{
    return latest > time;
}

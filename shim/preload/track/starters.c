#include "track/starters.h"

#include "base/clock.h"
#include "track/progress.h"

#include <stdatomic.h>

enum {
    MOST_STARTERS = 64 /* past this, every library counts as one */
};

static _Atomic(const void *) starters[MOST_STARTERS], latest;
static _Atomic int64_t latest_time;
static atomic_bool unseen;

void starters_note_lookup(const void *address)
{
    latest_time = time_of_day();
    latest = address;
}

void starters_note_init(const void *address)
{
    for (size_t i = 0; i < MOST_STARTERS; i++) {
        const void *known = NULL;
        if (atomic_compare_exchange_strong(&starters[i], &known, address) || known == address)
            return;
    }
    unseen = true;
}

void starters_are_unseen(void)
{
    unseen = true;
}

bool may_have_started(const struct object *object)
{
    for (size_t i = 0; i < MOST_STARTERS; i++)
        if (object_holds(object, starters[i]))
            return true;
    return unseen;
}

const void *latest_starter(void)
{
    return progress_since(latest_time) ? NULL : latest;
}

#include "track/failure_cache.h"

#include "base/util.h"

static struct repeat {
    struct failure failure;
    struct incident *incident;
} recent[32];
static size_t added;

/* Only a known address says the same each time; the contents of an image or a name can change. */
static bool can_repeat(const struct failure *failure)
{
    return failure->subject && !failure->name;
}

bool repeats_find(const struct failure *failure, struct incident **incident)
{
    for (size_t i = 0; can_repeat(failure) && i < added && i < COUNT_OF(recent); i++) {
        const struct failure *seen = &recent[i].failure;
        if (seen->subject == failure->subject && seen->call == failure->call && seen->error == failure->error &&
            seen->device == failure->device) {
            *incident = recent[i].incident;
            return true;
        }
    }
    return false;
}

void repeats_add(const struct failure *failure, struct incident *incident)
{
    if (can_repeat(failure))
        recent[added++ % COUNT_OF(recent)] = (struct repeat){*failure, incident};
}

void repeats_forget(void)
{
    added = 0;
}

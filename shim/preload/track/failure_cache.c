#include "track/failure_cache.h"

#include "base/util.h"

static struct cached_failure {
    struct failure failure;
    struct stored_finding *stored;
} recent[32];
static size_t added;

/* A failure is cached only by its subject's address. An image or a name can have new contents at the same address. */
static bool can_be_cached(const struct failure *failure)
{
    return failure->subject && !failure->name;
}

bool failure_cache_find(const struct failure *failure, struct stored_finding **stored)
{
    for (size_t i = 0; can_be_cached(failure) && i < added && i < COUNT_OF(recent); i++) {
        const struct failure *seen = &recent[i].failure;
        if (seen->subject == failure->subject && seen->call == failure->call && seen->error == failure->error &&
            seen->device == failure->device) {
            *stored = recent[i].stored;
            return true;
        }
    }
    return false;
}

void failure_cache_add(const struct failure *failure, struct stored_finding *stored)
{
    if (can_be_cached(failure))
        recent[added++ % COUNT_OF(recent)] = (struct cached_failure){*failure, stored};
}

void failure_cache_clear(void)
{
    added = 0;
}

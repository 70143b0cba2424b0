#include "track/jit_time.h"

#include "base/clock.h"
#include "loaded/link_map.h"

#include <stdatomic.h>

THREAD_LOCAL struct jit_time jit_time;

/* The entry is variadic. It takes a command and a few integers or pointers, so passing on far more words than that
 * passes on them all. */
#define EIGHT(X, prefix) \
    X(prefix##0), X(prefix##1), X(prefix##2), X(prefix##3), X(prefix##4), X(prefix##5), X(prefix##6), X(prefix##7)
#define WORDS(X) EIGHT(X, a), EIGHT(X, b), EIGHT(X, c)
#define PARAMETER(name) uintptr_t name
#define ARGUMENT(name) name

typedef uintptr_t jit_entry(uintptr_t command, ...);

static _Atomic(jit_entry *) real_entry;

static uintptr_t timed_entry(WORDS(PARAMETER))
{
    int64_t start = jit_time.entered = jit_time.examined = deadline_in(0).nanoseconds;
    uintptr_t result = real_entry(WORDS(ARGUMENT));
    jit_time.uncharged += deadline_in(0).nanoseconds - start;
    jit_time.entered = 0;
    return result;
}

/* One compiler is timed, and then another only if the first has been unloaded. */
void *jit_entry_timed(void *entry)
{
    jit_entry *known = real_entry;
    bool is_free = !known || !address_is_loaded((const void *)known);
    if (entry && is_free && atomic_compare_exchange_strong(&real_entry, &known, (jit_entry *)entry))
        known = (jit_entry *)entry;
    return entry && known == (jit_entry *)entry ? (void *)timed_entry : entry;
}

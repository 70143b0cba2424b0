#include "track/absent_kernel.h"

#include "base/text.h"
#include "base/util.h"
#include "runtime/lock.h"
#include "track/handles.h"

#include <stdatomic.h>

/* Its address identifies the thread. */
static THREAD_LOCAL char this_thread;

static _Atomic(const char *) failed_thread;

static struct {
    struct failure failure;
    struct text name;
    struct load load;
    size_t load_number; /* of all loads, when `load` was copied; the handle cannot have been reused before the next */
    struct arena arena;
} latest;

void absent_kernel_note(const struct failure *failure)
{
    bool of_kernel = failure && failure->name && failure->kind == SYMBOL_KERNEL;
    if (!of_kernel && absent_kernel_is_ours())
        failed_thread = NULL;
    if (!of_kernel || !shim_lock())
        return;
    if (latest.failure.subject != failure->subject || latest.load_number != loads_seen()) {
        arena_free(&latest.arena);
        bool copied = load_find_locked(&latest.arena, failure->subject, &latest.load);
        latest.load_number = copied ? loads_seen() : 0;
    }
    latest.failure = *failure;
    text_truncate(&latest.name, 0);
    text_add(&latest.name, failure->name);
    failed_thread = latest.load_number && !latest.name.failed ? &this_thread : NULL;
    shim_unlock();
}

bool absent_kernel_is_ours(void)
{
    return failed_thread == &this_thread;
}

bool absent_kernel_take(struct arena *arena, struct failure *failure)
{
    struct load *load = arena_alloc(arena, 1, sizeof *load);
    if (!load || !shim_lock())
        return false;
    bool taken = absent_kernel_is_ours() && load_copy(arena, &latest.load, load);
    if (taken) {
        *failure = latest.failure;
        failure->name = arena_strdup(arena, text_str(&latest.name));
        failure->leaked_from = load;
        failed_thread = NULL;
    }
    shim_unlock();
    return taken && failure->name;
}

void absent_kernel_abandon(void)
{
    memset(&latest, 0, sizeof latest);
    failed_thread = NULL;
}

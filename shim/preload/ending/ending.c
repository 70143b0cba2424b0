#include "ending/ending.h"

#include "ending/ptxas.h"
#include "ending/suspects.h"
#include "findings/emit.h"
#include "runtime/isolate.h"
#include "runtime/lock.h"
#include "runtime/log.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/handles.h"
#include "track/registry.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* on_exit passes the exit status, which atexit does not. It is weak because musl lacks it. */
#pragma weak on_exit

enum {
    LONGEST_ENDING_MS = 60000,
    TIME_TO_END_MS = 1000,  /* for a thread to end the process once it has explained why */
    FATAL_WITHIN_MS = 5000, /* a program that fails later than this after a refusal may have survived it */
};

/* While one thread explains its exit, other threads that exit wait until this deadline, so that the first status is
 * kept. 0 if no thread is explaining. */
static _Atomic int64_t ending_until;
static THREAD_LOCAL bool is_ending;

struct ending {
    int status;          /* 0 for a success */
    bool wants_suspects; /* nothing shows that the failure had another cause */
    bool found_error;
};

/* Returns whether it was emitted as an error. */
static bool emit_refusal(struct finding finding, int64_t time)
{
    finding.suspected = finding.severity != SEVERITY_ERROR || time_of_day() - time > FATAL_WITHIN_MS * INT64_C(1000000);
    finding.severity = finding.suspected ? SEVERITY_WARNING : SEVERITY_ERROR;
    emit(&finding, message_deadline());
    return !finding.suspected;
}

/* A refusal is emitted whatever was printed before. Returns whether there was an error. */
static bool explain_refusal(bool failed)
{
    struct arena arena = {0};
    struct finding finding;
    int64_t time;
    if (ptxas_take_refusal(&arena, &finding, &time) && failed)
        return emit_refusal(finding, time); /* the arena is kept, since the report points into it */
    arena_free(&arena);
    const struct stored_finding *stored = failed ? suspects_latest() : NULL;
    return stored && stored->finding.origin == ORIGIN_COMPILER && emit_refusal(stored->finding, stored->time);
}

static void explain(void *context)
{
    struct ending *ending = context;
    if (process_is_ptxas()) {
        ptxas_failed(ending->status);
        return;
    }
    ending->found_error = explain_refusal(ending->status != 0);
    if (ending->wants_suspects && !anything_printed())
        suspects_of_program();
    suspects_forget();
}

/* Whether this is a child of vfork or clone, in which no fork handler has run. libc then still has the parent's thread
 * id, so reading that thread's clock fails. */
static bool is_unrepaired_child(void)
{
    clockid_t clock;
    struct timespec time;
    return pthread_getcpuclockid(pthread_self(), &clock) != 0 || clock_gettime(clock, &time) != 0;
}

static void at_exit(int status, void *is_original);

static void explain_exit(int status)
{
    bool has_evidence = status && (process_is_ptxas() || suspects_exist() || ptxas_left_note());
    if (is_ending || (!has_evidence && !ending_until) || shim_lock_is_held() || is_unrepaired_child())
        return;
    int64_t none = 0;
    bool is_first = has_evidence &&
                    atomic_compare_exchange_strong(&ending_until, &none, deadline_in(LONGEST_ENDING_MS).nanoseconds);
    if (!is_first) {
        while (wait_a_moment((struct deadline){ending_until}))
            continue;
        return;
    }
    is_ending = true;
    on_exit(at_exit, NULL); /* libc runs each handler once, so another thread's exit needs one of its own */
    struct ending ending = {.status = status, .wants_suspects = true};
    run_isolated(explain, &ending);
    ending_until = deadline_in(TIME_TO_END_MS).nanoseconds;
    if (!ending.found_error)
        return;
    forget_reminder();
    apply_on_error();
}

static void print_statistics(void)
{
    log_line(settings()->log, "note",
             "GPUs seen: %zu; kernels registered with a shared runtime: %zu; driver loads: %zu; driver's log: %s; "
             "findings spoken: %zu; failures held: %zu",
             devices_known()->device_count, registry_kernels_seen(), loads_seen(),
             devices_log_is_subscribed() ? "heard" : "not heard", findings_emitted(), findings_deferred());
}

static void at_exit(int status, void *is_original)
{
    explain_exit(status & 0xff);
    if (status & 0xff)
        emit_reminder();
    if (is_original && settings()->verbose)
        print_statistics();
}

void ending_watch(void)
{
    static atomic_flag arranged = ATOMIC_FLAG_INIT;
    if (on_exit && !atomic_flag_test_and_set(&arranged))
        on_exit(at_exit, &arranged);
}

void watch_sudden_failure(void)
{
    const struct stored_finding *stored = suspects_latest();
    if (!stored || (anything_printed() && stored->finding.origin != ORIGIN_COMPILER) || is_unrepaired_child()) {
        emit_reminder();
        return;
    }
    suspects_forget();
    log_without_waiting(stored->brief);
}

void watch_cell_end(enum cell_result result)
{
    struct ending ending = {.status = result != CELL_SUCCEEDED, .wants_suspects = result == CELL_FAILED_ON_GPU};
    run_isolated(explain, &ending);
    if (ending.found_error)
        apply_on_error();
}

void ending_after_fork(void)
{
    is_ending = false;
    ending_until = 0;
}

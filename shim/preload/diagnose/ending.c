#include "diagnose/ending.h"

#include "diagnose/driver_log.h"
#include "diagnose/emit.h"
#include "diagnose/ptxas.h"
#include "diagnose/suspects.h"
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

static atomic_bool watched;

/* Other threads must not end the process before this deadline, or they would change its status. 0 if there is none. */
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
}

static void ask_whether_starter_has_code(void *answer)
{
    *(bool *)answer = suspects_starter_has_code();
}

/* A library that refuses the driver does not initialise it, and only then does the driver tell its GPUs. This is the
 * one call of ours that changes CUDA's state, and the process is ending. */
static void learn_gpus_of_refused_driver(void)
{
    bool has_code = false;
    struct driver_api driver;
    if (!devices_known()->device_count)
        run_isolated(ask_whether_starter_has_code, &has_code);
    if (has_code && devices_driver(&driver, NULL) && driver.cuInit(0) == 0)
        devices_learn(NULL);
}

/* A child of vfork or clone has our variables, but the thread that libc takes it for belongs to its parent. */
static bool is_unrepaired_child(void)
{
    clockid_t clock;
    struct timespec time;
    return pthread_getcpuclockid(pthread_self(), &clock) != 0 || clock_gettime(clock, &time) != 0;
}

static void end_process(int status, bool may_call_cuda)
{
    bool fails = watched && (status & 0xff);
    if (is_ending || (!fails && !ending_until) || shim_lock_is_held() || is_unrepaired_child())
        return;
    int64_t none = 0;
    if (!fails || !atomic_compare_exchange_strong(&ending_until, &none, deadline_in(LONGEST_ENDING_MS).nanoseconds)) {
        while (wait_a_moment((struct deadline){ending_until}))
            continue;
        return;
    }
    is_ending = true;
    if (may_call_cuda)
        learn_gpus_of_refused_driver();
    struct ending ending = {.status = status & 0xff, .wants_suspects = true};
    run_isolated(explain, &ending);
    ending_until = deadline_in(TIME_TO_END_MS).nanoseconds;
    if (ending.found_error)
        apply_on_error();
}

static void print_statistics(void)
{
    log_line(settings()->log, "note",
             "GPUs seen: %zu; kernels registered with a shared runtime: %zu; driver loads: %zu; driver's log: %s; "
             "findings spoken: %zu; failures held: %zu",
             devices_known()->device_count, registry_kernels_seen(), loads_seen(),
             driver_log_is_subscribed() ? "heard" : "not heard", findings_emitted(), findings_deferred());
}

static void at_exit(int status, void *context)
{
    (void)context;
    end_process(status, true);
    if (settings()->verbose)
        print_statistics();
}

void ending_watch(void)
{
    static atomic_flag arranged = ATOMIC_FLAG_INIT;
    watched = true;
    if (on_exit && !atomic_flag_test_and_set(&arranged))
        on_exit(at_exit, NULL);
}

void watch_sudden_end(int status)
{
    end_process(status, false);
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
    watched = is_ending = false;
    ending_until = 0;
}

#include "diagnose/ending.h"

#include "diagnose/driver_log.h"
#include "diagnose/emit.h"
#include "diagnose/ptxas.h"
#include "diagnose/suspects.h"
#include "runtime/cell.h"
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

static atomic_bool watched;

struct ending {
    int status;          /* 0 for a success */
    bool wants_suspects; /* nothing shows that the failure had another cause */
    bool found_error;
};

/* A refusal is an error, whatever was printed before. */
static bool emit_refusal(const struct ending *ending)
{
    struct arena arena = {0};
    struct finding finding;
    if (ptxas_take_refusal(&arena, &finding) && ending->status) {
        emit(&finding, message_deadline()); /* the arena is kept, since the report points into it */
        return true;
    }
    arena_free(&arena);
    struct stored_finding *stored = ending->status ? suspects_latest() : NULL;
    bool is_error = stored && stored->finding.severity == SEVERITY_ERROR;
    if (is_error)
        emit_stored(stored, SEVERITY_ERROR, message_deadline());
    return is_error;
}

static void explain(void *context)
{
    struct ending *ending = context;
    if (process_is_ptxas()) {
        ptxas_failed(ending->status);
        return;
    }
    ending->found_error = emit_refusal(ending);
    if (ending->wants_suspects && !anything_printed())
        suspects_of_program();
}

static void end(struct ending ending)
{
    run_isolated(explain, &ending);
    if (ending.found_error)
        apply_on_error();
}

static void end_process(int status)
{
    cell_flush();
    if (status != 0 && atomic_exchange(&watched, false))
        end((struct ending){.status = status, .wants_suspects = true});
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
    if (status != 0 && watched)
        learn_gpus_of_refused_driver();
    end_process(status);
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

/* A child of vfork or clone has our variables, but the thread that libc takes it for belongs to its parent. */
static bool is_unrepaired_child(void)
{
    clockid_t clock;
    struct timespec time;
    return pthread_getcpuclockid(pthread_self(), &clock) != 0 || clock_gettime(clock, &time) != 0;
}

void watch_sudden_end(int status)
{
    if (watched && status != 0 && !shim_lock_is_held() && !is_unrepaired_child())
        end_process(status);
}

void watch_cell_end(enum cell_result result)
{
    end((struct ending){.status = result != CELL_SUCCEEDED, .wants_suspects = result == CELL_FAILED_ON_GPU});
}

void ending_after_fork(void)
{
    watched = false;
}

#include "diagnose/lifecycle.h"

#include "base/loader_walk.h"
#include "diagnose/driver_log.h"
#include "diagnose/emit.h"
#include "diagnose/judged.h"
#include "diagnose/suspects.h"
#include "runtime/errors.h"
#include "runtime/heap.h"
#include "runtime/isolate.h"
#include "runtime/lock.h"
#include "runtime/log.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/failure_cache.h"
#include "track/handles.h"
#include "track/link_inputs.h"
#include "track/registry.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* on_exit passes the exit status, which atexit does not. It is weak because musl lacks it. */
#pragma weak on_exit

static void print_statistics(void)
{
    log_line(settings()->log, "note",
             "GPUs seen: %zu; kernels registered with a shared runtime: %zu; driver loads: %zu; driver's log: %s; "
             "findings spoken: %zu; failures held: %zu",
             devices_known()->device_count, registry_kernels_seen(), loads_seen(),
             driver_log_is_subscribed() ? "heard" : "not heard", findings_emitted(), findings_deferred());
}

static void name_suspects_at_exit(void *context)
{
    (void)context;
    suspects_of_error(NULL, 0, NULL);
}

static void report_at_exit(int status, void *context)
{
    (void)context;
    if (status != 0 && !findings_emitted() && (!driver_log_is_subscribed() || driver_log_left_to_runtime()))
        run_isolated(name_suspects_at_exit, NULL);
    size_t deferred = findings_deferred();
    if (status != 0 && !findings_emitted() && deferred)
        log_line(settings()->log, "note",
                 "%zu failed %s of GPU code %s held back, as healthy programs have them too; "
                 "set KIMGSHIM_VERBOSE=1 to see %s",
                 deferred, deferred == 1 ? "load" : "loads", deferred == 1 ? "was" : "were",
                 deferred == 1 ? "it" : "them");
    if (settings()->verbose)
        print_statistics();
}

void lifecycle_watch_exit(void)
{
    static atomic_flag arranged = ATOMIC_FLAG_INIT;
    if (on_exit && !atomic_flag_test_and_set(&arranged))
        on_exit(report_at_exit, NULL);
}

void watch_device_opened(int device, const void *driver)
{
    int saved_errno = errno;
    struct driver_api api;
    if (device_note_opened(device) && devices_learn(driver) && devices_driver(&api, driver)) {
        driver_log_listen(&api);
        lifecycle_watch_exit();
    }
    errno = saved_errno;
}

struct failed_open {
    const char *call;
    const struct load_error_code *code;
};

static void name_suspects_of_open(void *context)
{
    const struct failed_open *failed = context;
    devices_note_error(failed->code->number);
    suspects_of_error(failed->call, failed->code->number, failed->code->driver_name);
}

void watch_open_failed(const char *call, int error, int device)
{
    const struct load_error_code *code = load_error_code(error);
    if (!code || (code->ambiguous && error != ERROR_UNKNOWN))
        return;
    watch_device_opened(device, NULL);
    run_isolated(name_suspects_of_open, &(struct failed_open){call, code});
}

/* The routes are kept even if `torn`, because each change to them leaves them usable. */
static void repair_after_fork(bool torn)
{
    devices_after_fork();
    findings_after_fork(torn);
    emit_after_fork();
    if (!torn)
        return;
    heap_abandon();
    registry_abandon();
    handles_abandon();
    link_inputs_abandon();
    failure_cache_abandon();
    judged_libraries_abandon();
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    shim_on_fork(repair_after_fork);
    pthread_atfork(loader_walks_before_fork, loader_walks_in_parent, loader_walks_in_child);
    loads_note_first_directory();
    if (settings()->verbose)
        lifecycle_watch_exit();
    errno = saved_errno;
}

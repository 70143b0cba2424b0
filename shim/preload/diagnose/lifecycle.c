#include "diagnose/lifecycle.h"

#include "catalog/libraries.h"
#include "diagnose/affected.h"
#include "diagnose/driver_log.h"
#include "diagnose/emit.h"
#include "diagnose/findings.h"
#include "host/cuda_api.h"
#include "runtime/errors.h"
#include "runtime/lock.h"
#include "runtime/log.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/handles.h"
#include "track/registry.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

struct suspect_search {
    const char *call, *error_name;
    int error;
    const struct device *device;
};

static bool would_give(const struct judged_library *library, const struct finding *finding)
{
    int error = finding->error == ERROR_UNKNOWN ? ERROR_NO_JIT_COMPILER : finding->error;
    return library->verdict.modules_missing && judge_module(&finding->module, &finding->target).error == error;
}

static void name_if_suspect(struct judged_library *library, void *context)
{
    const struct suspect_search *search = context;
    struct finding finding = library_finding(library, search->device);
    finding.suspected = true;
    finding.call = search->call;
    finding.error = search->error;
    finding.error_name = search->error_name;
    bool cannot_run = library->verdict.state == LIBRARY_MISSING;
    if (search->error ? would_give(library, &finding) && (cannot_run || !library_is_multi_arch(library->path))
                      : cannot_run)
        emit(&finding);
}

void suspects_of_error(const char *call, int error, const char *error_name)
{
    const struct report *machine = devices_known();
    for (size_t i = 0; i < machine->device_count; i++) {
        const struct device *device = &machine->devices[i];
        struct target target = device_target(device);
        if (device_was_opened(device->index))
            libraries_visit(&target, name_if_suspect, &(struct suspect_search){call, error_name, error, device});
    }
}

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

static void report_at_exit(int status, void *context)
{
    (void)context;
    shim_lock();
    if (status != 0 && !findings_emitted() && (!driver_log_is_subscribed() || driver_log_left_to_runtime()))
        suspects_of_error(NULL, 0, NULL);
    size_t deferred = findings_deferred();
    if (status != 0 && !findings_emitted() && deferred)
        log_line(settings()->log, "note",
                 "%zu failed %s of GPU code %s held back, as healthy programs have them too; "
                 "set KIMGSHIM_VERBOSE=1 to see %s",
                 deferred, deferred == 1 ? "load" : "loads", deferred == 1 ? "was" : "were",
                 deferred == 1 ? "it" : "them");
    if (settings()->verbose)
        print_statistics();
    shim_unlock();
}

void lifecycle_watch_exit(void)
{
    static atomic_flag arranged = ATOMIC_FLAG_INIT;
    if (on_exit && !atomic_flag_test_and_set(&arranged))
        on_exit(report_at_exit, NULL);
}

void watch_device_opened(int device)
{
    int saved_errno = errno;
    struct driver_api driver;
    shim_lock();
    bool is_new = !device_was_opened(device);
    device_note_opened(device);
    shim_unlock();
    if (is_new && devices_learn(&driver)) {
        driver_log_listen(&driver);
        lifecycle_watch_exit();
    }
    errno = saved_errno;
}

void watch_open_failed(const char *call, int error, int device)
{
    const struct load_error_code *code = load_error_code(error);
    if (!code || (code->ambiguous && error != ERROR_UNKNOWN))
        return;
    watch_device_opened(device);
    shim_lock();
    devices_note_error(error);
    suspects_of_error(call, error, code->driver_name);
    shim_unlock();
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    if (settings()->verbose)
        lifecycle_watch_exit();
    errno = saved_errno;
}

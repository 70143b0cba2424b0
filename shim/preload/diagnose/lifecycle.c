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

struct search {
    const char *call, *error_name;
    int error;
    const struct device *device;
};

static bool would_give(const struct judged_library *library, const struct finding *finding)
{
    int error = finding->error == ERROR_UNKNOWN ? ERROR_NO_JIT_COMPILER : finding->error;
    return library->verdict.modules_lacking && judge_module(&finding->module, &finding->target).error == error;
}

static void name_if_suspect(struct judged_library *library, void *context)
{
    const struct search *search = context;
    struct finding finding = library_finding(library, search->device);
    finding.suspected = true;
    finding.call = search->call;
    finding.error = search->error;
    finding.error_name = search->error_name;
    bool cannot_run = library->verdict.state == LIBRARY_MISSING;
    if (search->error ? would_give(library, &finding) && (cannot_run || !library_dispatches(library->path))
                      : cannot_run)
        speak(&finding);
}

void suspects_of_error(const char *call, int error, const char *error_name)
{
    const struct report *machine = gpus_known();
    for (size_t i = 0; i < machine->device_count; i++) {
        const struct device *device = &machine->devices[i];
        struct target target = gpus_target(device);
        if (gpus_was_opened(device->index))
            libraries_visit(&target, name_if_suspect, &(struct search){call, error_name, error, device});
    }
}

/* Unlike atexit it gives the status, but musl lacks it. */
#pragma weak on_exit

static void say_what_was_seen(void)
{
    output_line(settings()->log, "note",
                "GPUs seen: %zu; kernels registered with a shared runtime: %zu; driver loads: %zu; driver's log: %s; "
                "findings spoken: %zu; failures held: %zu",
                gpus_known()->device_count, registry_kernels_seen(), loads_seen(),
                driver_log_is_heard() ? "heard" : "not heard", findings_spoken(), incidents_held());
}

static void last_words(int status, void *context)
{
    (void)context;
    shim_lock();
    if (status != 0 && !findings_spoken() && (!driver_log_is_heard() || driver_log_left_to_runtime()))
        suspects_of_error(NULL, 0, NULL);
    size_t held = incidents_held();
    if (status != 0 && !findings_spoken() && held)
        output_line(settings()->log, "note",
                    "%zu failed %s of GPU code %s held back, as healthy programs have them too; "
                    "set KIMGSHIM_VERBOSE=1 to see %s",
                    held, held == 1 ? "load" : "loads", held == 1 ? "was" : "were", held == 1 ? "it" : "them");
    if (settings()->verbose)
        say_what_was_seen();
    shim_unlock();
}

void lifetime_watch_exit(void)
{
    static atomic_flag arranged = ATOMIC_FLAG_INIT;
    if (on_exit && !atomic_flag_test_and_set(&arranged))
        on_exit(last_words, NULL);
}

void watch_device_opened(int device)
{
    int saved_errno = errno;
    struct driver_api driver;
    shim_lock();
    bool is_new = !gpus_was_opened(device);
    gpus_note_opened(device);
    shim_unlock();
    if (is_new && gpus_learn(&driver)) {
        driver_log_listen(&driver);
        lifetime_watch_exit();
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
    gpus_note_error(error);
    suspects_of_error(call, error, code->driver_name);
    shim_unlock();
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    if (settings()->verbose)
        lifetime_watch_exit();
    errno = saved_errno;
}

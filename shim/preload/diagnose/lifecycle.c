#include "diagnose/lifecycle.h"

#include "diagnose/driver_log.h"
#include "ending/ending.h"
#include "ending/ptxas.h"
#include "ending/suspects.h"
#include "findings/emit.h"
#include "findings/judged.h"
#include "loaded/loader_walk.h"
#include "runtime/cell.h"
#include "runtime/errors.h"
#include "runtime/heap.h"
#include "runtime/isolate.h"
#include "runtime/lock.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/failure_cache.h"
#include "track/handles.h"
#include "track/link_inputs.h"
#include "track/progress.h"
#include "track/registry.h"
#include "track/starters.h"

#include <pthread.h>

void watch_initialised(const void *driver)
{
    KEEP_ERRNO;
    devices_learn(driver);
    ending_watch();
}

void watch_device_opened(int device, const void *driver)
{
    KEEP_ERRNO;
    if (device_note_opened(device) && devices_learn(driver)) {
        launches_reconsider();
        driver_log_listen(driver);
        devices_ask_loading_mode();
        ending_watch();
    }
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
    suspects_forget();
    starters_after_fork();
    ending_after_fork();
    cell_after_fork();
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
    KEEP_ERRNO;
    shim_on_fork(repair_after_fork);
    pthread_atfork(loader_walks_before_fork, loader_walks_in_parent, loader_walks_in_child);
    loads_note_first_directory();
    progress_note_start();
    if (settings()->verbose || process_is_ptxas())
        ending_watch();
}

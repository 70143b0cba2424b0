#include "watch/lifetime.h"

#include "cuda/lock.h"
#include "watch/driver_log.h"
#include "watch/gpus.h"
#include "watch/incidents.h"
#include "watch/libraries.h"
#include "watch/loads.h"
#include "watch/output.h"
#include "watch/registry.h"
#include "watch/settings.h"
#include "watch/speak.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Unlike atexit it gives the status, but musl lacks it. */
#pragma weak on_exit

static void suspect_if_missing(struct judged_library *library, void *device)
{
    if (library->verdict.state != LIBRARY_MISSING)
        return;
    struct finding finding = library_finding(library, device);
    finding.suspected = true;
    speak(&finding);
}

/* An old driver has no log, so a static runtime's failure may have passed unseen. */
static void name_suspects(void)
{
    const struct report *machine = gpus_known();
    for (size_t i = 0; i < machine->device_count; i++) {
        struct target target = gpus_target(&machine->devices[i]);
        if (gpus_was_opened(machine->devices[i].index))
            libraries_visit(&target, suspect_if_missing, &machine->devices[i]);
    }
}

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
    if (status != 0 && !findings_spoken() && !driver_log_is_heard())
        name_suspects();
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

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    if (settings()->verbose)
        lifetime_watch_exit();
    errno = saved_errno;
}

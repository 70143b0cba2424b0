/* Takes a failed call through diagnosis to the message, and then applies KIMGSHIM_ON_ERROR. */
#include "diagnose/failure.h"

#include "diagnose/diagnose.h"
#include "diagnose/emit.h"
#include "diagnose/error_text.h"
#include "diagnose/lifecycle.h"
#include "runtime/lock.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/failure_cache.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct stored_finding *finding_of_failure(const struct failure *failure)
{
    struct stored_finding *stored = NULL;
    if (!failure_cache_find(failure, &stored)) {
        struct arena arena = {0};
        struct finding finding;
        enum disposition disposition = diagnose(&arena, failure, &finding);
        bool lost_facts = arena.exhausted;
        if (disposition == DISPOSITION_DEFER || disposition == DISPOSITION_EMIT)
            stored = findings_store(&arena, &finding, disposition == DISPOSITION_DEFER);
        arena_free(&arena);
        if (disposition == DISPOSITION_NESTED)
            return NULL;
        if (stored || (disposition == DISPOSITION_IGNORE && !lost_facts))
            failure_cache_add(failure, stored);
    }
    error_text_follow(failure->error->number, stored);
    return stored;
}

/* Exit handlers are skipped, because other threads are still running. stdout is flushed, so that no output is lost. */
static void end_process(enum on_error action)
{
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (action == ON_ERROR_ABORT)
        abort();
    _exit(ERROR_NO_IMAGE);
}

static void observe(struct failure *failure)
{
    struct driver_api driver;
    if (!devices_learn(&driver))
        return;
    failure->device = device_in_use(&driver, failure->stream);
    failure->lazy = driver_loads_lazily(&driver);
    lifecycle_watch_exit();

    shim_lock();
    const struct stored_finding *stored = finding_of_failure(failure);
    shim_unlock();
    if (stored && (!stored->deferred || settings()->verbose))
        emit_if_new(&stored->finding);
    if (stored && stored->finding.severity == SEVERITY_ERROR && settings()->on_error != ON_ERROR_CONTINUE)
        end_process(settings()->on_error);
}

static void failed(int error, struct failure failure)
{
    failure.error = load_error_code(error);
    if (!failure.error || (failure.api == API_DRIVER && !failure.error->driver_name[0]))
        return;
    int saved_errno = errno;
    observe(&failure);
    errno = saved_errno;
}

void watch_use_failed(const char *call, int error, enum api api, enum use use, const void *subject, void *stream)
{
    failed(error, (struct failure){.call = call, .api = api, .use = use, .subject = subject, .stream = stream});
}

void watch_load_failed(const char *call, int error, const void *image, const char *path)
{
    failed(error, (struct failure){.call = call, .api = API_DRIVER, .use = USE_LOAD, .image = image, .path = path});
}

void watch_lookup_failed(const char *call, int error, enum use use, const void *handle, const char *name,
                         enum symbol_kind kind)
{
    failed(error, (struct failure){
                      .call = call, .api = API_DRIVER, .use = use, .subject = handle, .name = name, .kind = kind});
}

/* The path from a failed call to the user. */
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

static struct incident *incident_of(const struct failure *failure)
{
    struct incident *incident = NULL;
    if (!repeats_find(failure, &incident)) {
        struct arena arena = {0};
        struct finding finding;
        enum news news = diagnose(&arena, failure, &finding);
        bool lost_facts = arena.exhausted;
        if (news == NEWS_HELD || news == NEWS_SPOKEN)
            incident = incident_record(&arena, &finding, news == NEWS_HELD);
        arena_free(&arena);
        if (news == NEWS_NESTED)
            return NULL;
        if (incident || (news == NEWS_NONE && !lost_facts))
            repeats_add(failure, incident);
    }
    error_text_follow(failure->error->number, incident);
    return incident;
}

/* Other threads are still running, so exit handlers cannot safely be; but what was printed should not be lost. */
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
    if (!gpus_learn(&driver))
        return;
    failure->device = gpus_in_use(&driver, failure->stream);
    failure->lazy = driver_loads_lazily(&driver);
    lifetime_watch_exit();

    shim_lock();
    const struct incident *incident = incident_of(failure);
    shim_unlock();
    if (incident && (!incident->held || settings()->verbose))
        speak_if_new(&incident->finding);
    if (incident && incident->finding.severity == SEVERITY_ERROR && settings()->on_error != ON_ERROR_CONTINUE)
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

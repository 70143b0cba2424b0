/* Takes a failed call through diagnosis to the message, and then applies KIMGSHIM_ON_ERROR. */
#include "diagnose/failure.h"

#include "diagnose/diagnose.h"
#include "diagnose/error_text.h"
#include "diagnose/slow_jit.h"
#include "ending/ending.h"
#include "ending/suspects.h"
#include "findings/emit.h"
#include "runtime/isolate.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/failure_cache.h"
#include "track/handles.h"
#include "track/link_inputs.h"

struct examination {
    const struct failure *failure;
    struct failure_key key;
    bool known; /* `stored` is the result */
    struct stored_finding *stored;
};

static void find_cause(struct examination *examination, struct deadline deadline)
{
    struct arena arena = {0};
    struct finding finding;
    enum disposition disposition = diagnose(&arena, examination->failure, deadline, &finding);
    if (disposition != DISPOSITION_IGNORE && disposition != DISPOSITION_NESTED)
        examination->stored = findings_store(&arena, &finding, true, disposition);
    examination->known = disposition != DISPOSITION_NESTED;
    /* A warning about a lookup is not cached, because a runtime may repeat the lookup for a launch, and that is an
     * error. */
    const struct stored_finding *stored = examination->stored;
    bool is_final =
        stored ? !examination->failure->name || stored->finding.severity == SEVERITY_ERROR : !arena.exhausted;
    if (examination->known && is_final)
        failure_cache_add(&examination->key, examination->stored);
    arena_free(&arena);
}

static bool awaits_message(const struct stored_finding *stored)
{
    return stored && (stored->disposition == DISPOSITION_EMIT || settings()->verbose) &&
           !is_emitted(stored, stored->finding.severity);
}

static void examine(void *context)
{
    struct examination *examination = context;
    struct deadline deadline = message_deadline();
    ending_watch();
    if (!examination->known)
        find_cause(examination, deadline);
    if (awaits_message(examination->stored))
        emit_stored(examination->stored, examination->stored->finding.severity, deadline);
}

/* Whether the lookup failed in a module that has only one image. Then no other image can hold the name, so the failure
 * is not caused by missing code. */
static bool is_plainly_optional(const struct failure *failure)
{
    return failure->name && failure->error->number == ERROR_NOT_FOUND && !link_inputs_exist() &&
           load_has_one_image(failure->subject);
}

/* This runs on the program's stack. For a failure that has been seen before, it is all that runs. */
static void observe(struct failure *failure)
{
    if (!devices_learn(NULL))
        return;
    failure->device = device_in_use(failure->stream);
    struct examination examination = {failure, failure_key_of(failure), false, NULL};
    examination.known = failure_cache_find(&examination.key, &examination.stored) || is_plainly_optional(failure);
    if (!examination.known || awaits_message(examination.stored))
        run_isolated(examine, &examination);
    struct stored_finding *stored = examination.stored;
    if (examination.known)
        error_text_follow(failure->error->number, stored);
    suspects_note(stored);
    if (stored && stored->finding.severity == SEVERITY_ERROR)
        apply_on_error();
}

static void failed(int error, struct failure failure)
{
    watch_jit_time(NULL, NULL); /* a failed call's compiling is charged to no library */
    failure.error = load_error_code(error);
    if (!failure.error || (failure.api == API_DRIVER && !failure.error->driver_name[0]))
        return;
    KEEP_ERRNO;
    observe(&failure);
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

#include "diagnose/error_text.h"

#include "advice/advice.h"
#include "base/util.h"
#include "diagnose/driver_log.h"
#include "diagnose/emit.h"
#include "diagnose/lifecycle.h"
#include "output/message.h"
#include "runtime/errors.h"
#include "runtime/lock.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/events.h"

static THREAD_LOCAL struct {
    struct incident *incident;
    bool asked;
} own;

/* For a program that hands the error to another thread. */
static struct incident *anyones;

static bool has_error(const struct incident *incident, int error)
{
    return incident && incident->finding.error == error;
}

void error_text_follow(int error, struct incident *incident)
{
    if (!incident) {
        if (has_error(own.incident, error))
            own.incident = NULL;
        if (has_error(anyones, error))
            anyones = NULL;
        return;
    }
    /* An unchecked launch leaves its error waiting, and a library's probes may come before anyone looks. */
    bool error_waits = own.incident && own.incident->finding.severity == SEVERITY_ERROR && !own.asked;
    if (error_waits && incident->finding.severity != SEVERITY_ERROR)
        return;
    own.incident = anyones = incident;
    own.asked = false;
}

static struct incident *incident_meant(const struct load_error_code *code)
{
    if (has_error(own.incident, code->number)) {
        own.asked = true;
        return own.incident;
    }
    return !code->ambiguous && has_error(anyones, code->number) ? anyones : NULL;
}

static const char *extended_text(struct incident *incident, const char *cuda_text)
{
    struct strings *texts = &incident->error_texts;
    for (size_t i = 0; i < texts->count; i++)
        if (starts_with(texts->items[i], cuda_text))
            return texts->items[i];

    struct arena scratch = {0};
    struct finding finding = incident->finding;
    char text[ERROR_TEXT_SIZE] = "";
    finding_explain(&scratch, gpus_known(), &finding);
    if (!scratch.exhausted)
        message_error_text(text, cuda_text, &finding);
    arena_free(&scratch);
    bool kept = starts_with(text, cuda_text) && strings_add(&incident->arena, texts, text);
    return kept ? texts->items[texts->count - 1] : cuda_text;
}

const char *watch_error_text(int error, const char *cuda_text)
{
    const struct load_error_code *code = load_error_code(error);
    if (!code || !cuda_text)
        return cuda_text;
    shim_lock();
    struct incident *incident = incident_meant(code);
    if (!incident && !code->ambiguous && driver_log_left_to_runtime())
        suspects_of_error("a call to the runtime", error, code->runtime_name);
    shim_unlock();
    if (!incident)
        return cuda_text;
    speak_if_new(&incident->finding); /* if it was held, it has now leaked into the program */
    shim_lock();
    const char *text = settings()->error_text ? extended_text(incident, cuda_text) : cuda_text;
    shim_unlock();
    return text;
}

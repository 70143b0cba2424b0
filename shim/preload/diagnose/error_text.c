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

static THREAD_LOCAL struct {
    struct stored_finding *stored;
    bool asked;
} latest_in_thread;

/* Used when a program asks for the error's text in another thread than the one that failed. */
static struct stored_finding *latest_in_process;

static bool has_error(const struct stored_finding *stored, int error)
{
    return stored && stored->finding.error == error;
}

void error_text_follow(int error, struct stored_finding *stored)
{
    if (!stored) {
        if (has_error(latest_in_thread.stored, error))
            latest_in_thread.stored = NULL;
        if (has_error(latest_in_process, error))
            latest_in_process = NULL;
        return;
    }
    /* A warning does not replace an error whose text has not been asked for. An unchecked launch leaves its error
     * pending, and a library's probes may fail before the program reads it. */
    bool error_waits = latest_in_thread.stored && latest_in_thread.stored->finding.severity == SEVERITY_ERROR &&
                       !latest_in_thread.asked;
    if (error_waits && stored->finding.severity != SEVERITY_ERROR)
        return;
    latest_in_thread.stored = latest_in_process = stored;
    latest_in_thread.asked = false;
}

static struct stored_finding *finding_meant(const struct load_error_code *code)
{
    if (has_error(latest_in_thread.stored, code->number)) {
        latest_in_thread.asked = true;
        return latest_in_thread.stored;
    }
    return !code->ambiguous && has_error(latest_in_process, code->number) ? latest_in_process : NULL;
}

static const char *extended_text(struct stored_finding *stored, const char *cuda_text)
{
    struct strings *texts = &stored->error_texts;
    for (size_t i = 0; i < texts->count; i++)
        if (starts_with(texts->items[i], cuda_text))
            return texts->items[i];

    struct arena scratch = {0};
    struct finding finding = stored->finding;
    char text[ERROR_TEXT_SIZE] = "";
    finding_explain(&scratch, devices_known(), &finding);
    if (!scratch.exhausted)
        message_error_text(text, cuda_text, &finding);
    arena_free(&scratch);
    bool kept = starts_with(text, cuda_text) && strings_add(&stored->arena, texts, text);
    return kept ? texts->items[texts->count - 1] : cuda_text;
}

const char *watch_error_text(int error, const char *cuda_text)
{
    const struct load_error_code *code = load_error_code(error);
    if (!code || !cuda_text)
        return cuda_text;
    shim_lock();
    struct stored_finding *stored = finding_meant(code);
    if (!stored && !code->ambiguous && driver_log_left_to_runtime())
        suspects_of_error("a call to the runtime", error, code->runtime_name);
    shim_unlock();
    if (!stored)
        return cuda_text;
    emit_if_new(&stored->finding); /* a deferred finding is printed now, because its error has reached the program */
    shim_lock();
    const char *text = settings()->error_text ? extended_text(stored, cuda_text) : cuda_text;
    shim_unlock();
    return text;
}

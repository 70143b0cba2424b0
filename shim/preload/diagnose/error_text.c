#include "diagnose/error_text.h"

#include "base/demangle.h"
#include "base/util.h"
#include "diagnose/driver_log.h"
#include "ending/suspects.h"
#include "findings/emit.h"
#include "output/message.h"
#include "runtime/errors.h"
#include "runtime/isolate.h"
#include "runtime/settings.h"
#include "stack/stack.h"

static THREAD_LOCAL struct {
    struct stored_finding *stored;
    bool asked;
} latest_in_thread;

/* Used when a program asks for the error's text in another thread than the one that failed. */
static _Atomic(struct stored_finding *) latest_in_process;

/* The first stub that traps or asserts to be launched. Its error comes from any later call in any thread, and even a
 * reset of the device does not let the process use it again. */
static _Atomic(struct stored_finding *) fatal_stub;

/* A finding has one of these for each text of CUDA's, since two runtimes may word an error differently. */
struct extended_text {
    struct extended_text *next;
    char text[ERROR_TEXT_SIZE];
};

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
    latest_in_thread.stored = stored;
    latest_in_process = stored;
    latest_in_thread.asked = false;
}

void error_text_follow_fault(struct stored_finding *stored)
{
    atomic_compare_exchange_strong(&fatal_stub, &(struct stored_finding *){NULL}, stored);
}

static struct stored_finding *finding_meant(const struct load_error_code *code)
{
    if (has_error(latest_in_thread.stored, code->number)) {
        latest_in_thread.asked = true;
        return latest_in_thread.stored;
    }
    struct stored_finding *latest = latest_in_process;
    return !code->ambiguous && has_error(latest, code->number) ? latest : NULL;
}

static const char *find_text(const struct stored_finding *stored, const char *cuda_text)
{
    for (const struct extended_text *known = stored->error_texts; known; known = known->next)
        if (starts_with(known->text, cuda_text))
            return known->text;
    return NULL;
}

static void add_text(struct stored_finding *stored, const char *cuda_text)
{
    struct arena scratch = {0};
    struct finding finding = stored->finding;
    const struct library *identified = emitted_library(finding.library.path);
    if (identified)
        finding.library = *identified;
    finding.kernel_name = name_demangle(&scratch, finding.kernel);
    struct extended_text *added = scratch.exhausted ? NULL : calloc(1, sizeof *added);
    if (added)
        message_error_text(added->text, cuda_text, &finding);
    arena_free(&scratch);
    if (!added || !starts_with(added->text, cuda_text)) {
        free(added);
        return;
    }
    added->next = stored->error_texts;
    while (!atomic_compare_exchange_weak(&stored->error_texts, &added->next, added))
        continue;
}

struct text_request {
    struct stored_finding *stored;
    const struct load_error_code *code;
    const char *cuda_text; /* NULL if the program asked for the error's name */
    bool leaked;
};

static bool lacks_text(const struct text_request *request)
{
    return request->cuda_text && settings()->error_text && !find_text(request->stored, request->cuda_text);
}

/* A library that probes its own kernels may log the errors, and go on. */
static bool is_logged_probe(const struct stored_finding *stored)
{
    struct arena arena = {0};
    struct stack stack = {0};
    struct object caller;
    bool own = stored->disposition == DISPOSITION_EXPECTED && name_suggests_multi_arch(stored->finding.library.path) &&
               stack_true_caller(&stack, &caller) &&
               same_string(object_path(&arena, &caller), stored->finding.library.path);
    arena_free(&arena);
    return own;
}

/* The error has reached the program, so its finding is an error even if it was deferred or only a warning. */
static void emit_and_extend(void *context)
{
    struct text_request *request = context;
    request->leaked = !is_logged_probe(request->stored);
    if (!request->leaked)
        return;
    emit_stored(request->stored, SEVERITY_ERROR, message_deadline());
    if (lacks_text(request))
        add_text(request->stored, request->cuda_text);
}

static void name_suspects(void *context)
{
    const struct text_request *request = context;
    suspects_of_error(CALL_TO_RUNTIME, request->code->number, request->code->runtime_name);
}

static void extend(void *context)
{
    const struct text_request *request = context;
    add_text(request->stored, request->cuda_text);
}

static const char *text_of_fault(const char *cuda_text)
{
    struct text_request request = {.stored = fatal_stub, .cuda_text = cuda_text};
    if (request.stored && lacks_text(&request))
        run_isolated(extend, &request);
    const char *extended = request.stored && cuda_text ? find_text(request.stored, cuda_text) : NULL;
    return extended ? extended : cuda_text;
}

const char *watch_error_text(int error, const char *cuda_text)
{
    if (is_kernel_fault(error))
        return text_of_fault(cuda_text);
    const struct load_error_code *code = load_error_code(error);
    if (!code)
        return cuda_text;
    struct text_request request = {finding_meant(code), code, cuda_text, false};
    if (!request.stored && !code->ambiguous && driver_log_left_to_runtime())
        run_isolated(name_suspects, &request);
    if (request.stored && (!is_emitted(request.stored, SEVERITY_ERROR) || lacks_text(&request)))
        run_isolated(emit_and_extend, &request);
    if (request.leaked)
        apply_on_error();
    const char *extended = request.stored && cuda_text ? find_text(request.stored, cuda_text) : NULL;
    return extended ? extended : cuda_text;
}

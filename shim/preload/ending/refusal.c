#include "ending/refusal.h"

#include "advice/advice.h"
#include "catalog/exceptions.h"
#include "ending/ending.h"
#include "ending/suspects.h"
#include "findings/emit.h"
#include "host/process.h"
#include "output/message.h"
#include "runtime/isolate.h"
#include "runtime/settings.h"
#include "stack/stack.h"
#include "track/devices.h"
#include "verdict/compiler.h"

static THREAD_LOCAL struct refused_program {
    const void *program;
    struct stored_finding *stored;
    size_t log_size; /* the compiler's own size, set when the program was told a larger one */
} refused;

static const char *name_of_refusal(enum compiler_kind kind, int error)
{
#define REFUSAL_CASE(compiler, number, name)     \
    if (kind == (compiler) && error == (number)) \
        return name;
    REFUSALS(REFUSAL_CASE)
    return NULL;
}

static const struct device *device_asked_for(const char *asked)
{
    struct image image;
    const struct report *machine = devices_known();
    for (size_t i = 0; i < machine->device_count && image_of_name(asked, &image); i++)
        if (image_fit(&image, &(struct target){.sm = machine->devices[i].sm}) == FIT_USABLE)
            return &machine->devices[i];
    return NULL;
}

bool refusal_describe(struct arena *arena, struct compiler compiler, const char *asked, struct finding *finding)
{
    const struct device *device = device_asked_for(asked);
    if (!device)
        return false;
    compiler.asked = arena_strdup(arena, asked);
    *finding = (struct finding){.origin = ORIGIN_COMPILER,
                                .library = {.path = compiler.file.path},
                                .compiler = compiler,
                                .device = *device,
                                .target = device_target(device)};
    finding_judge(finding);
    return cause_is_in(finding->cause, COMPILER_CAUSES);
}

const char *refusal_line(struct arena *arena, struct finding finding)
{
    if (!settings()->error_text)
        return NULL;
    struct arena scratch = {0};
    struct text line = {0};
    struct report report = devices_describe(&scratch);
    report_describe_process(&scratch, &report);
    finding_complete(&scratch, &report, &finding);
    message_write_line(&line, &finding);
    line.failed |= scratch.exhausted;
    arena_free(&scratch);
    return text_to_arena(arena, &line);
}

static void examine(void *context)
{
    const struct compiler_failure *failure = context;
    struct arena arena = {0};
    struct finding finding;
    struct stack stack = {0};
    struct object caller;
    if (refusal_describe(&arena, compiler_at(&arena, failure->kind, failure->function), failure->request.image,
                         &finding)) {
        finding.call = failure->call;
        finding.error = failure->error;
        finding.error_name = name_of_refusal(failure->kind, failure->error);
        finding.loader = stack_true_caller(&stack, &caller) ? object_path(&arena, &caller) : NULL;
        /* After a refusal, cuDNN and cuFFT use their precompiled kernels, so the refusal may be harmless. */
        if (library_exceptions(finding.loader) & LIBRARY_ALWAYS_PICKS)
            finding.severity = SEVERITY_WARNING;
        refused.stored = findings_store(&arena, &finding, true, DISPOSITION_DEFER);
        refused.program = failure->program;
    }
    arena_free(&arena);
    suspects_note(refused.stored);
    if (refused.stored && settings()->verbose)
        emit_stored(refused.stored, SEVERITY_WARNING, message_deadline());
}

void watch_compiler_succeeded(enum compiler_kind kind, const void *function)
{
    refused = (struct refused_program){0};
    compiler_note_success(kind, function);
}

void watch_compiler_failed(const struct compiler_failure *failure)
{
    KEEP_ERRNO;
    refused = (struct refused_program){0};
    if (name_of_refusal(failure->kind, failure->error) && failure->request.image[0] && devices_learn(NULL) &&
        device_asked_for(failure->request.image)) {
        ending_watch();
        run_isolated(examine, (void *)failure);
    }
}

static void make_log_line(void *context)
{
    struct stored_finding *stored = context;
    struct arena arena = {0};
    const char *line = refusal_line(&arena, stored->finding), *none = NULL;
    if (!line || !atomic_compare_exchange_strong(&stored->log_line, &none, line))
        arena_free(&arena);
}

void watch_log_size(const void *program, size_t *size)
{
    if (!refused.stored || program != refused.program || *size <= 1)
        return;
    if (!refused.stored->log_line)
        run_isolated(make_log_line, refused.stored);
    const char *line = refused.stored->log_line;
    refused.log_size = line ? *size : 0;
    *size += line ? strlen("\n") + strlen(line) : 0;
}

void watch_log(const void *program, char *log)
{
    size_t size = refused.log_size;
    if (!size || program != refused.program)
        return;
    const char *line = refused.stored->log_line;
    /* The text must fill the reported size exactly, because some programs use that size as its length. */
    char *end = log + strnlen(log, size - 1);
    *end = '\n';
    memcpy(end + 1, line, strlen(line) + 1);
    refused = (struct refused_program){0};
}

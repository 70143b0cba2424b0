#include "diagnose/emit.h"

#include "advice/advice.h"
#include "base/util.h"
#include "diagnose/affected.h"
#include "diagnose/save.h"
#include "host/process.h"
#include "output/message.h"
#include "package/identify.h"
#include "runtime/lock.h"
#include "runtime/log.h"
#include "runtime/settings.h"
#include "track/devices.h"

#include <unistd.h>

enum {
    MOST_EMITTED = 64 /* a cache of compiled kernels can hold thousands of files that fail alike */
};

static struct finding emitted[MOST_EMITTED];
static struct arena explanations[MOST_EMITTED];
static size_t emitted_count;

size_t findings_emitted(void)
{
    return emitted_count;
}

static bool should_emit(const struct finding *finding)
{
    for (const struct finding *earlier = emitted; earlier < emitted + emitted_count; earlier++)
        if (same_string(earlier->library.path, finding->library.path) && earlier->device.sm == finding->device.sm &&
            earlier->cause == finding->cause &&
            (earlier->severity == SEVERITY_ERROR || finding->severity == SEVERITY_WARNING))
            return false;
    return emitted_count < MOST_EMITTED;
}

/* Reset after fork, so that the child prints its own messages. */
static void forget_emitted(void)
{
    emitted_count = 0;
}

static void list_affected(struct arena *arena, struct report *report)
{
    for (size_t i = 0; i < report->finding_count; i++) {
        size_t first = 0;
        while (report->findings[first].device.sm != report->findings[i].device.sm)
            first++;
        if (first == i)
            libraries_list_affected(arena, &report->findings[i].target, report);
    }
}

static void save(const struct report *report)
{
    static struct report_file file;
    static bool error_printed;
    struct quiet_writes quiet;
    quiet_writes_begin(&quiet);
    int error = report_save(report, settings()->report, &file);
    quiet_writes_end(&quiet);
    if (error && !error_printed)
        log_line(NULL, "note", "cannot write a report to KIMGSHIM_REPORT=%s: %s", settings()->report, strerror(error));
    error_printed |= error != 0;
}

/* False when memory ran out. */
static bool explain_and_print(struct arena *explanation, struct finding *finding)
{
    struct arena scratch = {0};
    struct text message = {0};
    struct report report = *devices_known();
    report.findings = emitted;
    report.finding_count = emitted_count + 1;
    report_describe_process(&scratch, &report);
    list_affected(&scratch, &report);
    if (finding->library.path)
        library_identify(explanation, &finding->library);
    finding_explain(explanation, &report, finding);
    bool whole = !scratch.exhausted && !explanation->exhausted;
    if (whole)
        message_write(&message, &report, finding, getpid(), !settings()->log && wants_colour(STDERR_FILENO));
    whole &= !message.failed;
    /* The report is saved first, because a supervisor may kill the process when it sees the message. */
    if (whole && settings()->report)
        save(&report);
    if (whole)
        log_write(settings()->log, message.data, message.length);
    text_free(&message);
    arena_free(&scratch);
    return whole;
}

void emit(const struct finding *finding)
{
    static struct fork_reset reset = {.reset = forget_emitted};
    shim_on_fork(&reset);
    if (!should_emit(finding))
        return;
    emitted[emitted_count] = *finding;
    arena_free(&explanations[emitted_count]);
    if (explain_and_print(&explanations[emitted_count], &emitted[emitted_count]))
        emitted_count++;
}

void emit_if_new(const struct finding *finding)
{
    shim_lock();
    emit(finding);
    shim_unlock();
}

#include "diagnose/emit.h"

#include "advice/advice.h"
#include "diagnose/affected.h"
#include "diagnose/save.h"
#include "host/process.h"
#include "output/message.h"
#include "package/identify.h"
#include "runtime/log.h"
#include "runtime/settings.h"
#include "runtime/turn.h"
#include "track/devices.h"

#include <unistd.h>

enum {
    MOST_EMITTED = 64,       /* a cache of compiled kernels can hold thousands of files that fail alike */
    SCAN_MS = 400,           /* the scan of a large framework takes a fifth of this on a local disk */
    MESSAGE_WAIT_MS = 10000, /* for another thread's message, which may be waiting for room in a pipe */
    REPORT_WAIT_MS = 60000,  /* for another thread's report, which may be reading slow storage */
};

/* Entries are only appended, by the thread that has message_turn. */
static struct finding emitted[MOST_EMITTED];
static struct arena explanations[MOST_EMITTED];
static _Atomic size_t emitted_count;

static struct turn message_turn, report_turn;
static atomic_uint generation = 1; /* it changes at a fork */

struct deadline message_deadline(void)
{
    return deadline_in(SCAN_MS);
}

size_t findings_emitted(void)
{
    return emitted_count;
}

static bool is_new(const struct finding *finding)
{
    for (const struct finding *earlier = emitted, *end = emitted + emitted_count; earlier < end; earlier++)
        if (same_string(earlier->library.path, finding->library.path) && earlier->device.sm == finding->device.sm &&
            earlier->cause == finding->cause &&
            (earlier->severity == SEVERITY_ERROR || finding->severity == SEVERITY_WARNING))
            return false;
    return emitted_count < MOST_EMITTED;
}

/* The report has copies of the first `count` emitted findings. */
static struct report gather_report(struct arena *arena, size_t count, struct deadline deadline)
{
    struct report report = devices_describe(arena);
    report.findings = arena_copy(arena, emitted, count, sizeof *emitted);
    report.finding_count = report.findings ? count : 0;
    libraries_scan(arena, &report, deadline);
    report_describe_process(arena, &report);
    return report;
}

struct report_place {
    const char *variable;
    struct report_file file;
    bool error_printed;
};

static void save_in(struct report_place *place, const char *directory, const struct report *report)
{
    if (!directory)
        return;
    struct quiet_writes quiet;
    quiet_writes_begin(&quiet);
    int error = report_save(report, directory, &place->file);
    quiet_writes_end(&quiet);
    if (error && !place->error_printed)
        log_line(NULL, "note", "cannot write a report to %s=%s: %s", place->variable, directory, error_in_words(error));
    place->error_printed |= error != 0;
}

/* Call with report_turn. */
static void save(const struct report *report)
{
    static struct report_place original = {.variable = "KIMGSHIM_REPORT"}, copy = {.variable = "KIMGSHIM_REPORT_COPY"};
    save_in(&original, settings()->report, report);
    save_in(&copy, settings()->report_copy, report);
}

static bool saves_reports(void)
{
    return settings()->report || settings()->report_copy;
}

/* The report is saved before the message is printed, because a supervisor may kill the process when it sees the
 * message. Returns whether the saved report is complete. */
static bool save_without_waiting(const struct report *report)
{
    if (!saves_reports() || !turn_take(&report_turn, 0))
        return false;
    save(report);
    turn_end(&report_turn);
    return !report->scan_unfinished;
}

/* Call with message_turn. Returns whether the saved report still has to be completed. */
static bool explain_and_print(const struct finding *observed, struct deadline deadline)
{
    size_t index = emitted_count;
    struct arena scratch = {0}, *explanation = &explanations[index];
    struct text message = {0};
    arena_free(explanation);
    emitted[index] = *observed;
    struct report report = gather_report(&scratch, index + 1, deadline);
    if (!scratch.exhausted) {
        struct finding *finding = &report.findings[index];
        library_identify(explanation, &finding->library);
        finding_advise(explanation, &report, finding);
        message_write(&message, &report, finding, getpid(), !settings()->log && wants_colour(STDERR_FILENO));
        emitted[index] = *finding;
    }
    bool whole = !scratch.exhausted && !explanation->exhausted && !message.failed, saved = false;
    if (whole) {
        emitted_count++;
        saved = save_without_waiting(&report);
        log_write(settings()->log, message.data, message.length);
    }
    text_free(&message);
    arena_free(&scratch);
    return whole && !saved;
}

/* A thread with nothing to add waits too, since it may be about to end the process. */
static void finish_report(bool incomplete)
{
    if (!saves_reports() || !turn_take(&report_turn, REPORT_WAIT_MS))
        return;
    if (incomplete) {
        struct arena scratch = {0};
        struct report report = gather_report(&scratch, emitted_count, NO_DEADLINE);
        if (!scratch.exhausted)
            save(&report);
        arena_free(&scratch);
    }
    turn_end(&report_turn);
}

/* False if the finding may still have to be emitted. */
static bool try_to_emit(const struct finding *finding, struct deadline deadline)
{
    if (!turn_take(&message_turn, MESSAGE_WAIT_MS))
        return false;
    bool incomplete = is_new(finding) && explain_and_print(finding, deadline), done = !is_new(finding);
    turn_end(&message_turn);
    finish_report(incomplete);
    return done;
}

void emit(const struct finding *finding, struct deadline deadline)
{
    try_to_emit(finding, deadline);
}

void emit_stored(struct stored_finding *stored, struct deadline deadline)
{
    if (!is_emitted(stored) && try_to_emit(&stored->finding, deadline))
        stored->emitted_in = generation;
}

bool is_emitted(const struct stored_finding *stored)
{
    return stored->emitted_in == generation;
}

void emit_after_fork(void)
{
    /* The thread that had the turn may have been changing the next arena. */
    if (message_turn.taken && emitted_count < MOST_EMITTED)
        explanations[emitted_count] = (struct arena){0};
    turn_end(&message_turn);
    turn_end(&report_turn);
    emitted_count = 0;
    generation++;
}

#include "findings/emit.h"

#include "advice/advice.h"
#include "findings/affected.h"
#include "findings/save.h"
#include "host/components.h"
#include "host/premises.h"
#include "host/process.h"
#include "output/message.h"
#include "package/identify.h"
#include "package/siblings.h"
#include "runtime/cell.h"
#include "runtime/log.h"
#include "runtime/settings.h"
#include "runtime/stderr.h"
#include "runtime/turn.h"
#include "track/devices.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MOST_EMITTED = 64,       /* a cache of compiled kernels can hold thousands of files that fail alike */
    MOST_STUBS = 8,          /* of one library; a template can have hundreds */
    SCAN_MS = 400,           /* the scan of a large framework takes a fifth of this on a local disk */
    MESSAGE_WAIT_MS = 10000, /* for another thread's message, which may be waiting for room in a pipe */
    REPORT_WAIT_MS = 60000,  /* for another thread's report, which may be reading slow storage */
};

/* Entries are only appended, by the thread that has message_turn. */
static struct finding emitted[MOST_EMITTED];
static struct arena explanations[MOST_EMITTED];
static unsigned printed_in_cell[MOST_EMITTED];
static _Atomic size_t emitted_count;

/* The note that repeats the latest error's fix, and the process that printed that error. */
static _Atomic(const char *) reminder;
static atomic_int reminder_pid;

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

bool anything_printed(void)
{
    bool printed = false;
    for (size_t i = 0; i < emitted_count; i++)
        printed |= printed_in_cell[i] == cell_number();
    return printed;
}

static bool covers(const struct finding *earlier, const struct finding *finding)
{
    return same_string(earlier->library.path, finding->library.path) && earlier->device.sm == finding->device.sm &&
           earlier->cause == finding->cause &&
           (earlier->severity == SEVERITY_ERROR || finding->severity == SEVERITY_WARNING);
}

/* Returns the entry of an equal finding from an earlier cell, or else the next free entry. Returns MOST_EMITTED if the
 * finding must not be printed. */
static size_t entry_for(const struct finding *finding)
{
    size_t entry = emitted_count, other_stubs = 0;
    for (size_t i = emitted_count; i-- > 0;) {
        /* Each stub is named, because an empty one has no other sign. */
        if (finding->cause == CAUSE_STUB_KERNEL && !same_string(emitted[i].kernel, finding->kernel)) {
            if (covers(&emitted[i], finding) && ++other_stubs == MOST_STUBS)
                return MOST_EMITTED;
            continue;
        }
        if (covers(&emitted[i], finding) && printed_in_cell[i] == cell_number())
            return MOST_EMITTED;
        if (covers(&emitted[i], finding) && emitted[i].severity == finding->severity)
            entry = i;
    }
    return entry;
}

const struct library *emitted_library(const char *path)
{
    for (size_t i = 0; i < emitted_count; i++)
        if (same_string(emitted[i].library.path, path))
            return &emitted[i].library;
    return NULL;
}

void finding_complete(struct arena *arena, const struct report *report, struct finding *finding)
{
    struct library *compiler = &finding->compiler.file;
    library_identify(arena, &finding->library);
    premises_find(arena, &finding->library);
    finding_find_compiler(report, finding);
    compiler->path = arena_strdup(arena, compiler->path);
    if (finding->origin == ORIGIN_COMPILER) {
        *compiler = finding->library;
        struct library caller = {.path = finding->loader};
        library_identify(arena, &caller);
        premises_find(arena, &caller);
        finding->compiler.caller = arena_copy(arena, &caller, 1, sizeof caller);
    } else {
        library_identify(arena, compiler);
        premises_find(arena, compiler);
    }
    finding->sibling = find_working_sibling(arena, finding);
    finding_advise(arena, report, finding);
}

/* The report has copies of the emitted findings. `latest`, if it is not NULL, takes the place of entry `index`, which
 * may be the next free one. */
static struct report gather_report(struct arena *arena, const struct finding *latest, size_t index,
                                   struct deadline deadline)
{
    struct report report = devices_describe(arena);
    size_t count = emitted_count;
    report.findings = arena_alloc(arena, count + 1, sizeof *emitted);
    if (report.findings) {
        memcpy(report.findings, emitted, count * sizeof *emitted);
        report.finding_count = count + (latest && index == count);
        if (latest)
            report.findings[index] = *latest;
    }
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

/* A message in a log file or below a notebook's cell is not mixed with the program's own output. */
static bool goes_to_stderr(void)
{
    return !settings()->log && !cell_number();
}

static bool is_coloured(void)
{
    return goes_to_stderr() && wants_colour(original_stderr());
}

static void write_message(struct text *message, const struct report *report, const struct finding *finding)
{
    message_write(message, report, finding, getpid(), is_coloured());
}

static void hold_reminder(struct arena *arena, const struct finding *finding)
{
    /* A runtime that refused the driver is only a warning, but the program did get its error. */
    if ((finding->severity != SEVERITY_ERROR && (!finding->runtime || reminder)) || !goes_to_stderr())
        return;
    reminder_pid = getpid();
    reminder = log_prepare(arena, message_reminder(arena, finding, is_coloured()));
}

void emit_reminder(void)
{
    const char *text = reminder && reminder_pid == getpid() ? atomic_exchange(&reminder, NULL) : NULL;
    if (text)
        log_without_waiting(text);
}

void forget_reminder(void)
{
    reminder = NULL;
}

/* Call with message_turn. Returns whether the saved report still has to be completed. */
static bool explain_and_print(const struct finding *observed, size_t index, struct deadline deadline)
{
    bool is_repeat = index < emitted_count;
    struct arena scratch = {0}, *explanation = is_repeat ? &scratch : &explanations[index];
    struct text message = {0};
    arena_free(explanation);
    struct report report = gather_report(&scratch, observed, index, deadline);
    if (!scratch.exhausted) {
        finding_complete(explanation, &report, &report.findings[index]);
        write_message(&message, &report, &report.findings[index]);
    }
    bool whole = !scratch.exhausted && !explanation->exhausted && !message.failed, saved = is_repeat;
    if (whole)
        printed_in_cell[index] = cell_number();
    if (whole && !is_repeat) {
        emitted[index] = report.findings[index];
        emitted_count++;
        saved = save_without_waiting(&report);
    }
    if (whole)
        cell_print(message.data);
    if (whole && !is_repeat)
        hold_reminder(explanation, &emitted[index]);
    text_free(&message);
    arena_free(&scratch);
    return whole && !saved;
}

/* A thread waits here even if it has nothing to save, because it may end the process while another thread is saving. */
static void finish_report(bool incomplete)
{
    if (!saves_reports() || !turn_take(&report_turn, REPORT_WAIT_MS))
        return;
    if (incomplete) {
        struct arena scratch = {0};
        struct report report = gather_report(&scratch, NULL, 0, NO_DEADLINE);
        if (!scratch.exhausted)
            save(&report);
        arena_free(&scratch);
    }
    turn_end(&report_turn);
}

bool emit(const struct finding *finding, struct deadline deadline)
{
    if (!turn_take(&message_turn, MESSAGE_WAIT_MS))
        return false;
    size_t index = entry_for(finding);
    bool incomplete = index < MOST_EMITTED && explain_and_print(finding, index, deadline);
    bool done = entry_for(finding) == MOST_EMITTED;
    turn_end(&message_turn);
    finish_report(incomplete);
    return done;
}

void emit_note(struct finding *note)
{
    struct arena arena = {0};
    struct text message = {0};
    struct report report = devices_describe(&arena);
    report_describe_process(&arena, &report);
    if (!arena.exhausted) {
        finding_complete(&arena, &report, note);
        write_message(&message, &report, note);
    }
    if (!arena.exhausted && !message.failed)
        cell_print(message.data);
    text_free(&message);
    arena_free(&arena);
}

void emit_stored(struct stored_finding *stored, enum severity severity, struct deadline deadline)
{
    struct finding finding = stored->finding;
    finding.severity = severity;
    if (!is_emitted(stored, severity) && emit(&finding, deadline))
        stored->emitted_in[severity] = generation;
}

bool is_emitted(const struct stored_finding *stored, enum severity severity)
{
    return stored->emitted_in[severity] == generation;
}

/* Exit handlers are skipped, because other threads are still running. stdout is flushed, so that no output is lost. */
void apply_on_error(void)
{
    if (settings()->on_error == ON_ERROR_CONTINUE)
        return;
    forget_reminder();
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (settings()->on_error == ON_ERROR_ABORT)
        abort();
    _exit(ERROR_NO_IMAGE);
}

void emit_after_fork(void)
{
    /* The thread that had the turn may have been changing the next arena. */
    if (message_turn.taken && emitted_count < MOST_EMITTED)
        explanations[emitted_count] = (struct arena){0};
    turn_end(&message_turn);
    turn_end(&report_turn);
    emitted_count = 0;
    forget_reminder();
    generation++;
}

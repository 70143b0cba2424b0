/* Reads the findings of one run of `simulate --each` from the reports that its processes saved. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/simulate/each.h"
#include "output/layout.h"
#include "output/message.h"

#include <stdio.h>

/* Four kinds of warning count as errors. A runtime that refused the driver has run nothing. No test can notice an empty
 * stub here, since no kernel computes anything. And under some static
 * runtimes a failed launch shows only as a failed load, which counts if the driver's log names a kernel for it, or if
 * the library that holds the runtime has no code that loads. */
static bool is_error(const struct finding *finding)
{
    bool in_log = same_string(finding->call, CALL_IN_DRIVER);
    bool by_own_runtime = finding->call && starts_with(finding->call, "cuLibraryGet") && finding->stack_depth &&
                          same_string(finding->stack[0].library, finding->library.path);
    return finding->severity == SEVERITY_ERROR || finding->runtime || finding->cause == CAUSE_STUB_KERNEL ||
           (in_log && finding->kernel) || ((in_log || by_own_runtime) && finding->library.state == LIBRARY_MISSING);
}

/* False if the run already has a finding for that library and cause. */
static bool add_finding(struct arena *arena, struct gpu_run *run, const struct finding *finding)
{
    const struct library *library = &finding->library;
    const char *name = library->path ? file_name_of(library->path) : "an unknown library";
    const char *entry =
        arena_printf(arena, "%s%s%s: %s%s", finding->origin == ORIGIN_RUN_TIME ? "run-time code of " : "", name,
                     library->package ? arena_printf(arena, " (%s)", library->package) : "",
                     finding->cause ? cause_name(finding->cause) : "unknown", finding->suspected ? " (suspected)" : "");
    struct strings *list = is_error(finding) ? &run->errors : &run->warnings;
    if (strings_contain(list, entry))
        return false;
    xstrings_add(arena, list, entry, NULL);
    return true;
}

/* A test runner captures the output of a test's child process, and with it the shim's message. */
static void print_unseen_message(struct gpu_run *run, const struct report *report, const struct finding *finding,
                                 int log)
{
    struct text message = {0}, wrapped = {0};
    message_write(&message, report, finding, report->process.pid, false);
    layout_add_message(&wrapped, text_str(&message), terminal_width(STDERR_FILENO));
    fputs(text_str(&wrapped), stderr);
    text_free(&wrapped);
    if (log >= 0 && !run->end.log_error)
        run->end.log_error = descriptor_write_all(log, message.data, message.length);
    text_free(&message);
}

void read_findings(struct arena *arena, struct gpu_run *run, const char *directory, int log)
{
    struct strings names = directory_list(arena, directory, "kimgshim-", ".json");
    for (size_t i = 0; i < names.count; i++) {
        struct arena temporary = {0};
        struct report report = {0};
        const char *path = arena_printf(arena, "%s/%s", directory, names.items[i]);
        const char *error = report_read_file(&temporary, path, &report);
        if (error)
            print_error_line("%s: %s", path, error);
        run->lost_report |= error != NULL;
        for (size_t j = 0; !error && j < report.finding_count; j++) {
            const struct finding *finding = &report.findings[j];
            if (add_finding(arena, run, finding) && !run->end.printed[finding->severity])
                print_unseen_message(run, &report, finding, log);
        }
        arena_free(&temporary);
    }
}

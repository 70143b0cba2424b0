#include "kimgshim/simulate/each.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/page.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/simulate/choose_driver.h"
#include "kimgshim/simulate/remove_tree.h"
#include "kimgshim/simulate/start.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define LOG_NAME "output.log"

struct series {
    struct arena *arena;
    char **command;
    const char *saved_in; /* the value of --report, or NULL */
    const char *scratch;  /* a temporary directory */
    struct supervisor supervisor;
    struct gpu_run *runs, *current;
    size_t count;
};

/* ---- before the first run ---- */

/* Every driver is downloaded now, so that a failure comes before the first run and not after the fifth. */
static bool choose_drivers(struct series *series, const struct named_gpus *named, const char *driver)
{
    for (size_t i = 0; i < series->count; i++) {
        struct sim_config *config = &series->runs[i].config;
        *config = (struct sim_config){.gpus = {named->gpus[i]}, .gpu_count = 1};
        if (!choose_driver(series->arena, config, driver, NULL) ||
            (!config->driver_is_local && !download_driver(series->arena, config->driver_version)))
            return false;
    }
    return true;
}

/* "RTX 5090" gives "RTX-5090", and "RTX-5090-2" if it is named again. */
static const char *directory_name(struct arena *arena, const char *gpu, struct strings *taken)
{
    char *plain = xasprintf(arena, "%s", gpu);
    for (char *c = plain; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '-';
    const char *name = plain;
    for (unsigned number = 2; strings_contain(taken, name); number++)
        name = xasprintf(arena, "%s-%u", plain, number);
    strings_add(arena, taken, name);
    return name;
}

static bool make_run_directories(struct series *series)
{
    struct arena *arena = series->arena;
    struct strings taken = {0};
    for (struct gpu_run *run = series->runs; run < series->runs + series->count; run++) {
        run->directory = xasprintf(arena, "%s/%s", series->saved_in ? series->saved_in : series->scratch,
                                   directory_name(arena, run->config.gpus[0].name, &taken));
        if (!make_directories(run->directory, 0777) || access(run->directory, W_OK) != 0) {
            print_error_line("cannot save reports in %s: %s", run->directory, strerror(errno));
            return false;
        }
    }
    return true;
}

static const char *make_scratch(struct arena *arena)
{
    const char *parent = getenv_nonempty("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    const char *made = mkdtemp(xasprintf(arena, "%s/kimgshim-XXXXXX", parent));
    if (!made)
        print_error_line("cannot make a temporary folder in %s: %s; set TMPDIR", parent, strerror(errno));
    return made ? or_exit(real_path(arena, made)) : NULL;
}

/* ---- one run ---- */

static const char *use_file(const struct series *series)
{
    return xasprintf(series->arena, "%s/.used-%td", series->scratch, series->current - series->runs);
}

static int start_current(void *context)
{
    struct series *series = context;
    set_variable("KIMGSHIM_REPORT", series->current->directory);
    set_variable("SIMGPU_USE_FILE", use_file(series));
    return start_simulated(series->arena, &series->current->config, (struct start_options){0}, series->command);
}

static bool streams_are_one_file(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
           out.st_ino == err.st_ino;
}

/* Each stream gets the heading, so that the runs stay apart when only one of them is redirected. */
static void print_heading(const struct series *series)
{
    const struct sim_config *config = &series->current->config;
    const char *heading = xasprintf(series->arena, "== [%td/%zu] %s, driver %s", series->current - series->runs + 1,
                                    series->count, sim_config_gpu_names(series->arena, config), config->driver_version);
    struct page page = page_start();
    page_print(&page, STYLE_LABEL, "%s", heading);
    page_end_line(&page);
    page_finish(&page);
    if (!streams_are_one_file())
        fprintf(stderr, "%s\n", heading);
}

static void add_finding(struct arena *arena, struct gpu_run *run, const struct finding *finding)
{
    const struct library *library = &finding->library;
    const char *name = library->path ? file_name_of(library->path) : "an unknown library";
    const char *entry =
        xasprintf(arena, "%s%s%s: %s%s", finding->origin == ORIGIN_RUN_TIME ? "run-time code of " : "", name,
                  library->package ? xasprintf(arena, " (%s)", library->package) : "",
                  finding->cause ? cause_name(finding->cause) : "unknown", finding->suspected ? " (suspected)" : "");
    struct strings *list = finding->severity == SEVERITY_ERROR ? &run->errors : &run->warnings;
    if (!strings_contain(list, entry) && !strings_add(arena, list, entry))
        run->lost_report = true;
}

static struct strings list_reports(struct arena *arena, const struct gpu_run *run)
{
    return directory_list(arena, run->directory, "kimgshim-", ".json");
}

/* The reports in `earlier` stay where they are, but are no part of this run's result. */
static void read_findings(struct arena *arena, struct gpu_run *run, const struct strings *earlier)
{
    struct strings names = list_reports(arena, run);
    for (size_t i = 0; i < names.count; i++) {
        if (strings_contain(earlier, names.items[i]))
            continue;
        struct arena temporary = {0};
        struct report report = {0};
        const char *path = xasprintf(arena, "%s/%s", run->directory, names.items[i]);
        const char *error = report_read_file(&temporary, path, &report);
        if (error)
            print_error_line("%s: %s", path, error);
        run->lost_report |= error != NULL;
        for (size_t j = 0; !error && j < report.finding_count; j++)
            add_finding(arena, run, &report.findings[j]);
        arena_free(&temporary);
    }
}

static void run_current(struct series *series)
{
    struct arena *arena = series->arena;
    struct gpu_run *run = series->current;
    const char *log_path = xasprintf(arena, "%s/" LOG_NAME, run->directory);
    int log = series->saved_in ? open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    int log_error = series->saved_in && log < 0 ? errno : 0;
    struct strings earlier = list_reports(arena, run);
    print_heading(series);
    run->end = supervise(&series->supervisor, start_current, series, log);
    if (log >= 0)
        close(log);
    putchar('\n');
    fflush(stdout);
    if (log_error || run->end.log_error)
        print_error_line("warning: cannot write %s: %s", log_path,
                         strerror(log_error ? log_error : run->end.log_error));
    run->state = series->supervisor.stop_signal ? RUN_INTERRUPTED : RUN_DONE;
    run->used_gpu = path_exists(use_file(series));
    read_findings(arena, run, &earlier);
}

/* ---- all runs ---- */

static int run_all(struct series *series)
{
    int status = 0;
    for (size_t i = 0; i < series->count && !supervisor_should_stop(&series->supervisor); i++) {
        struct gpu_run *run = series->current = &series->runs[i];
        run_current(series);
        /* A command that cannot be executed would fail in the same way on every GPU. */
        if (run->end.start_status > EXIT_CANNOT_START && i == 0)
            return run->end.start_status;
        if (run->end.start_status || (!status && !run_passed(run)))
            status = run->end.start_status ? run->end.start_status : 1;
    }
    print_runs(series->arena, series->runs, series->count, series->saved_in);
    return status;
}

int simulate_each(struct arena *arena, const struct named_gpus *named, const char *driver, char **command)
{
    struct series series = {
        .arena = arena,
        .command = command,
        .saved_in = getenv_nonempty("KIMGSHIM_REPORT"),
        .runs = xcalloc(arena, named->count, sizeof *series.runs),
        .count = named->count,
    };
    if (!choose_drivers(&series, named, driver) || !supervisor_open(&series.supervisor))
        return EXIT_CANNOT_START;
    series.scratch = make_scratch(arena);
    int status = series.scratch && make_run_directories(&series) ? run_all(&series) : EXIT_CANNOT_START;
    if (series.scratch)
        remove_tree(series.scratch);
    supervisor_close(&series.supervisor);
    return status;
}

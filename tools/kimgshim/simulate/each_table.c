/* The table with which `simulate --each` ends. */
#include "base/util.h"
#include "kimgshim/common/page.h"
#include "kimgshim/simulate/each.h"

#include <sys/wait.h>

enum {
    FIRST_BRANCH_WITH_LOG = 575,
    LEADING_COLUMNS = 3 /* the GPU, the driver and the status */
};

struct table {
    struct page page;
    int widths[LEADING_COLUMNS];
};

static bool has_unread_error(const struct gpu_run *run)
{
    return run->lost_report || (run->end.printed[SEVERITY_ERROR] && run->errors.count == 0);
}

static bool has_status(const struct gpu_run *run)
{
    return run->state == RUN_DONE && !run->end.start_status;
}

/* If a run made no context, its warning is probably why CUDA did not start, or why the program used the CPU. */
static bool was_kept_off_gpu(const struct gpu_run *run)
{
    return !run->used_gpu && run->warnings.count > 0;
}

bool run_passed(const struct gpu_run *run)
{
    return has_status(run) && run->end.status == 0 && run->errors.count == 0 && !has_unread_error(run) &&
           !was_kept_off_gpu(run);
}

static bool failed_without_error(const struct gpu_run *run)
{
    return has_status(run) && run->end.status != 0 && run->errors.count == 0 && !has_unread_error(run) &&
           !was_kept_off_gpu(run);
}

static bool passed_without_gpu(const struct gpu_run *run)
{
    return run_passed(run) && !run->used_gpu;
}

static bool passed_without_driver_log(const struct gpu_run *run)
{
    return run_passed(run) && run->used_gpu && run->config.release->branch < FIRST_BRANCH_WITH_LOG;
}

static bool error_went_unnoticed(const struct gpu_run *run)
{
    return has_status(run) && run->end.status == 0 && run->errors.count > 0;
}

static bool has_finding(const struct gpu_run *run)
{
    return run->errors.count > 0 || run->warnings.count > 0;
}

/* The first line of a run's result; NULL where its errors say everything. */
static const char *summary_of(const struct gpu_run *run)
{
    if (run->state != RUN_DONE)
        return run->state == RUN_PENDING ? "not run" : "interrupted";
    if (run->end.start_status)
        return "could not be started; see its output";
    if (has_unread_error(run))
        return "an error whose report is missing; see its output";
    if (was_kept_off_gpu(run) && run->errors.count == 0)
        return "failed, and never used the GPU";
    if (failed_without_error(run))
        return run->warnings.count ? "failed, with only warnings" : "failed with no finding";
    if (passed_without_gpu(run))
        return "passed, but never used the GPU";
    return run_passed(run) ? "passed" : NULL;
}

static void fill_cells(struct arena *arena, const struct gpu_run *run, const char *cells[LEADING_COLUMNS])
{
    int status = run->end.status;
    cells[0] = sim_config_gpu_names(arena, &run->config);
    cells[1] = run->config.driver_version;
    cells[2] = !has_status(run)      ? "-"
               : WIFSIGNALED(status) ? arena_printf(arena, "signal %d", WTERMSIG(status))
                                     : arena_printf(arena, "%d", WEXITSTATUS(status));
}

/* Prints the cells once, and leaves them empty for the run's further lines. */
static void print_line(struct table *table, const char *cells[LEADING_COLUMNS], enum style style, const char *label,
                       const char *result)
{
    for (int i = 0; i < LEADING_COLUMNS; i++) {
        page_print(&table->page, STYLE_PLAIN, "%-*s  ", table->widths[i], cells[i]);
        cells[i] = "";
    }
    page_end_cells(&table->page);
    page_print(&table->page, style, "%s", label);
    page_print(&table->page, STYLE_PLAIN, "%s", result);
    page_end_line(&table->page);
}

static void print_row(struct arena *arena, struct table *table, const struct gpu_run *run)
{
    const char *cells[LEADING_COLUMNS], *summary = summary_of(run);
    fill_cells(arena, run, cells);
    if (summary) {
        bool doubtful = run->state != RUN_DONE || passed_without_gpu(run);
        print_line(table, cells, doubtful ? STYLE_NOTABLE : run_passed(run) ? STYLE_GOOD : STYLE_BAD, summary, "");
    }
    for (size_t i = 0; i < run->errors.count; i++)
        print_line(table, cells, STYLE_BAD, "error: ", run->errors.items[i]);
    for (size_t i = 0; i < run->warnings.count; i++)
        print_line(table, cells, STYLE_NOTABLE, "warning: ", run->warnings.items[i]);
}

static size_t count_runs(const struct gpu_run *runs, size_t count, bool (*matches)(const struct gpu_run *))
{
    size_t matching = 0;
    for (size_t i = 0; i < count; i++)
        matching += matches(&runs[i]);
    return matching;
}

static void print_notes(struct page *page, const struct gpu_run *runs, size_t count, const char *saved_in)
{
    static const struct {
        bool (*applies)(const struct gpu_run *);
        const char *text;
    } notes[] = {
        {has_finding, "Each finding's message, with its fix, is in that GPU's output above."},
        {error_went_unnoticed, "An error with status 0 is one that the program did not notice, or ignored."},
        {failed_without_error,
         "Kernels compute nothing here, so a command that checks their results fails even if all its code loads."},
        {passed_without_gpu,
         "A run that never used the GPU shows nothing about it. Were tests skipped, or did CUDA fail to start?"},
        {passed_without_driver_log, "A driver before 575 hides a failed launch from a static runtime up to 11.8."},
    };
    page_end_line(page);
    page_print(page, STYLE_LABEL, "Passed on %zu of %zu GPU%s.", count_runs(runs, count, run_passed), count,
               count == 1 ? "" : "s");
    page_end_line(page);
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        if (count_runs(runs, count, notes[i].applies)) {
            page_print(page, STYLE_PLAIN, "%s", notes[i].text);
            page_end_line(page);
        }
    }
    if (saved_in) {
        page_print(page, STYLE_PLAIN, "Each GPU's output and reports are in %s", saved_in);
        page_end_line(page);
    }
}

void print_runs(struct arena *arena, const struct gpu_run *runs, size_t count, const char *saved_in)
{
    const char *titles[LEADING_COLUMNS] = {"GPU", "Driver", "Status"}, *cells[LEADING_COLUMNS];
    struct table table = {.page = page_start()};
    for (int i = 0; i < LEADING_COLUMNS; i++)
        table.widths[i] = (int)strlen(titles[i]);
    for (const struct gpu_run *run = runs; run < runs + count; run++) {
        fill_cells(arena, run, cells);
        for (int i = 0; i < LEADING_COLUMNS; i++)
            if ((int)strlen(cells[i]) > table.widths[i])
                table.widths[i] = (int)strlen(cells[i]);
    }
    print_line(&table, titles, STYLE_PLAIN, "Result", "");
    for (const struct gpu_run *run = runs; run < runs + count; run++)
        print_row(arena, &table, run);
    print_notes(&table.page, runs, count, saved_in);
}

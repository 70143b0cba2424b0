/* Prints the verdicts file by file: the failures, a table, and then a line for each other limitation. */
#include "base/util.h"
#include "kimgshim/check/output/text.h"
#include "output/phrases.h"

static void print_failure(struct page *page, const struct check_options *options, const struct record *record,
                          size_t gpu)
{
    struct arena arena = {0};
    struct finding finding = {
        .library.path = record->path, .cause = record->gpu_results[gpu].cause, .target = options->targets[gpu]};
    struct text headline = {0};
    phrase_headline(&headline, &finding);
    page_print(page, STYLE_BAD, "error:");
    page_print(page, STYLE_PLAIN, " ");
    print_part(page, &headline);
    page_end_line(page);

    print_facts(page, options, record, gpu, only_gpu(gpu));
    struct explanation explanation = explain_record(&arena, options, record, gpu);
    if (explanation.why)
        print_line(page, "why:", explanation.why);
    print_fix(page, &explanation.fix);
    page->line.failed |= arena.exhausted;
    arena_free(&arena);
}

static void print_harmless_missing(struct page *page, const struct check_options *options, const struct record *record,
                                   size_t gpu)
{
    const struct gpu_result *gpu_result = &record->gpu_results[gpu];
    page_print(page, STYLE_NOTABLE, "note:");
    page_print(page, STYLE_PLAIN, " on sm_%u, %s has no image for %zu %s, which does not fail the check",
               options->targets[gpu].sm, file_name_of(record->path), gpu_result->kernels_missing,
               plural(gpu_result->kernels_missing, "kernel", "kernels"));
    page_end_line(page);
    print_library(page, record, gpu);
    print_kernels(page, options, gpu_result);
}

static void print_blocks(struct page *page, const struct results *results, bool failures)
{
    const struct check_options *options = results->options;
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        for (size_t gpu = 0; record->gpu_results && gpu < options->machine.device_count; gpu++) {
            const struct gpu_result *gpu_result = &record->gpu_results[gpu];
            if (failures ? record->reasons[gpu] != REASON_CODE
                         : record_fails_on(record, gpu) || !options->kernels || !gpu_result->kernels.count)
                continue;
            (failures ? print_failure : print_harmless_missing)(page, options, record, gpu);
            page_end_line(page);
        }
    }
}

void print_listing(struct page *page, const struct results *results)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (!record->gpu_results)
            continue;
        page_print(page, STYLE_LABEL, "%s", short_path(results, record));
        page_print(page, STYLE_PLAIN, ": ");
        print_images(page, &record->images);
        page_end_line(page);
    }
}

static void print_state(struct page *page, const struct record *record, size_t gpu)
{
    enum library_state state = record->gpu_results[gpu].state;
    enum style style = record_fails_on(record, gpu) ? STYLE_BAD : state == LIBRARY_NATIVE ? STYLE_GOOD : STYLE_NOTABLE;
    page_print(page, style, "%-*s", COLUMN_WIDTH,
               record->reasons[gpu] == REASON_PLATFORM ? "-" : library_state_name(state));
}

static void print_rows(struct page *page, const struct results *results, bool failing)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (!record->gpu_results || record_fails(results, record) != failing)
            continue;
        for (size_t gpu = 0; gpu < results->options->machine.device_count; gpu++)
            print_state(page, record, gpu);
        page_print(page, STYLE_PLAIN, "%s", short_path(results, record));
        page_end_line(page);
    }
}

/* The table, where there is one, has already shown which files need compiling. */
static void print_remarks(struct page *page, const struct results *results, size_t gpu)
{
    const struct check_options *options = results->options;
    struct arena arena = {0};
    for (const struct record *record = results->records; record && record < results->records + results->record_count;
         record++) {
        enum reason reason = record->reasons ? record->reasons[gpu] : REASON_NONE;
        if (reason < REASON_SIBLING || reason >= REASON_UNREADABLE ||
            (reason == REASON_JIT && options->machine.device_count > 1))
            continue;
        const char *why = explain_record(&arena, options, record, gpu).why;
        page_print(page, STYLE_NOTABLE,
                   "%s:", record->gpu_results ? library_state_name(record->gpu_results[gpu].state) : "compiler");
        page_print(page, STYLE_PLAIN, " %s on sm_%u: %s", short_path(results, record), options->targets[gpu].sm,
                   why ? why : "");
        page_end_line(page);
    }
    page->line.failed |= arena.exhausted;
    arena_free(&arena);
}

void print_files(struct page *page, const struct results *results)
{
    size_t gpus = results->options->machine.device_count;
    print_unsupported_gpus(page, results->options);
    print_blocks(page, results, true);
    print_blocks(page, results, false);
    if (gpus > 1 && results_tally(results).with_code) {
        print_table_head(page, results->options, "file");
        print_rows(page, results, true);
        print_rows(page, results, false);
        page_end_line(page);
    }
    for (size_t gpu = 0; gpu < gpus; gpu++)
        print_remarks(page, results, gpu);
}

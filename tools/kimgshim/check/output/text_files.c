/* Prints the verdicts file by file: the failures, a table, and then a line for each other limitation. */
#include "base/demangle.h"
#include "base/util.h"
#include "kimgshim/check/output/text.h"
#include "output/phrases.h"

static void print_failure(struct page *page, const struct results *results, const struct record *record, size_t gpu)
{
    const struct hardware *hardware = results->hardware;
    struct arena arena = {0};
    struct finding finding = {
        .library.path = record->path, .cause = record->verdicts[gpu].cause, .target = hardware->targets[gpu]};
    struct text headline = {0};
    phrase_headline(&headline, &finding, NAME_BRIEF);
    page_print(page, STYLE_BAD, "error:");
    page_print(page, STYLE_PLAIN, " ");
    print_part(page, &headline);
    page_end_line(page);

    print_facts(page, results, record, gpu, only_gpu(gpu));
    struct explanation explanation = explain_record(&arena, hardware, record, gpu);
    if (explanation.why)
        print_line(page, "why:", explanation.why);
    print_fix(page, &explanation.fix);
    page_end_line(page);
    arena_free(&arena);
}

static void print_harmless_missing(struct page *page, const struct results *results, const struct record *record,
                                   size_t gpu)
{
    struct arena arena = {0};
    struct named_kernels missing = kernels_missing(&arena, results, record, gpu);
    if (missing.count) {
        page_print(page, STYLE_NOTABLE, "note:");
        page_print(page, STYLE_PLAIN, " on %s, %s has no image for %zu %s, which does not fail the check",
                   results->hardware->gpu_keys[gpu], file_name_of(record->path), missing.count,
                   plural(missing.count, "kernel", "kernels"));
        page_end_line(page);
        print_library(page, record, gpu);
        print_kernels(page, results, &missing);
        page_end_line(page);
    }
    arena_free(&arena);
}

static void print_stub(struct page *page, const char *label, const struct listed_stub *stub)
{
    struct arena arena = {0};
    page_label(page, label);
    page_print(page, STYLE_PLAIN, "%s: %s in %s; real in",
               name_without_return_type(name_demangle(&arena, stub->kernel)), body_in_words(stub->body), stub->image);
    for (size_t i = 0; i < stub->real_in.count; i++)
        page_print(page, STYLE_PLAIN, " %s", stub->real_in.items[i]);
    page_end_line(page);
    arena_free(&arena);
}

static void print_stubs(struct page *page, const struct results *results, const struct record *record, size_t gpu)
{
    const struct listed_stubs *stubs = &record->stubs[gpu];
    if (!stubs->count && !stubs->incomplete)
        return;
    page_print(page, STYLE_NOTABLE, "note:");
    page_print(page, STYLE_PLAIN, " on %s, %s has only a stub for %s%zu %s, which does not fail the check",
               results->hardware->gpu_keys[gpu], file_name_of(record->path), stubs->incomplete ? "at least " : "",
               stubs->count, plural(stubs->count, "kernel", "kernels"));
    page_end_line(page);
    print_library(page, record, gpu);
    for (size_t i = 0; i < stubs->count; i++)
        print_stub(page, i ? "" : "stubs:", &stubs->items[i]);
    page_end_line(page);
}

static void print_blocks(struct page *page, const struct results *results, bool failures)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++) {
            if (failures && record->reasons[gpu] == REASON_ONLY_COMPILER)
                print_compiler_failure(page, results, record, gpu, only_gpu(gpu));
            else if (failures && record->reasons[gpu] == REASON_CODE)
                print_failure(page, results, record, gpu);
            else if (!failures && lists_kernels(results) && !record_fails_on(record, gpu))
                print_harmless_missing(page, results, record, gpu);
            if (!failures && record->stubs && record->verdicts)
                print_stubs(page, results, record, gpu);
        }
    }
}

void print_listing(struct page *page, const struct results *results)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (!record->verdicts)
            continue;
        page_print(page, STYLE_LABEL, "%s", short_path(results, record));
        page_print(page, STYLE_PLAIN, ": ");
        print_images(page, &record->images);
        page_end_line(page);
    }
}

static void print_state(struct page *page, const struct hardware *hardware, const struct record *record, size_t gpu)
{
    enum library_state state = record->verdicts[gpu].state;
    enum style style = record_fails_on(record, gpu) ? STYLE_BAD : state == LIBRARY_NATIVE ? STYLE_GOOD : STYLE_NOTABLE;
    print_cell(page, style, hardware, gpu, record->reasons[gpu] == REASON_PLATFORM ? "-" : library_state_name(state));
}

static void print_rows(struct page *page, const struct results *results, bool failing)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (!record->verdicts || record_fails(results, record) != failing)
            continue;
        for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
            print_state(page, results->hardware, record, gpu);
        page_print(page, STYLE_PLAIN, "%s", short_path(results, record));
        page_end_line(page);
    }
}

/* The table, where there is one, has already shown which files need compiling. */
static void print_remarks(struct page *page, const struct results *results, size_t gpu)
{
    const struct hardware *hardware = results->hardware;
    struct arena arena = {0};
    for (const struct record *record = results->records; record && record < results->records + results->record_count;
         record++) {
        enum reason reason = record->reasons[gpu];
        if (reason < REASON_SIBLING || reason >= REASON_UNREADABLE ||
            (reason == REASON_JIT && hardware->machine.device_count > 1))
            continue;
        const char *why = explain_record(&arena, hardware, record, gpu).why;
        page_print(page, STYLE_NOTABLE,
                   "%s:", record->verdicts ? library_state_name(record->verdicts[gpu].state) : "compiler");
        page_print(page, STYLE_PLAIN, " %s on %s: %s", short_path(results, record), hardware->gpu_keys[gpu],
                   why ? why : "");
        page_end_line(page);
    }
    arena_free(&arena);
}

void print_files(struct page *page, const struct results *results)
{
    size_t gpus = results->hardware->machine.device_count;
    print_unsupported_gpus(page, results->hardware);
    print_blocks(page, results, true);
    print_blocks(page, results, false);
    if (gpus > 1 && results_tally(results).with_code) {
        print_table_head(page, results->hardware, "file");
        print_rows(page, results, true);
        print_rows(page, results, false);
        page_end_line(page);
    }
    for (size_t gpu = 0; gpu < gpus; gpu++)
        print_remarks(page, results, gpu);
}

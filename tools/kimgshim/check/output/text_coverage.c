/* Prints which GPUs each package covers, as a table in Markdown; or which GPUs it has dropped since the baseline. */
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "kimgshim/check/judge/coverage.h"
#include "kimgshim/check/output/text.h"
#include "kimgshim/common/markdown.h"
#include "output/phrases.h"

#include <limits.h>

/* A range passes over the Jetsons in it, so those are listed after the ranges. */
const char *gpu_ranges(struct arena *arena, const struct hardware *hardware, gpu_set gpus)
{
    struct text ranges = {0};
    unsigned first = 0, last = 0;
    for (size_t gpu = 0, count = hardware->machine.device_count; gpu <= count; gpu++) {
        unsigned sm = gpu < count ? hardware->targets[gpu].sm : 0;
        if (sm_is_jetson(sm))
            continue;
        if (sm && gpus & only_gpu(gpu)) {
            if (!first)
                text_addf(&ranges, "%s%u.%u", ranges.length ? ", " : "", DOTTED(sm));
            first = first ? first : sm;
            last = sm;
            continue;
        }
        if (first && last != first)
            text_addf(&ranges, "-%u.%u", DOTTED(last));
        first = 0;
    }
    for (size_t gpu = 0; gpu < hardware->machine.device_count; gpu++)
        if (gpus & only_gpu(gpu) && sm_is_jetson(hardware->targets[gpu].sm))
            text_addf(&ranges, "%sJetson %u.%u", ranges.length ? ", " : "", DOTTED(hardware->targets[gpu].sm));
    return text_to_arena(arena, &ranges);
}

static void print_coverage_row(struct page *page, const struct results *results, const struct checked_package *package)
{
    struct coverage coverage = coverage_of(results, package);
    const gpu_set columns[] = {coverage.machine_code, coverage.ptx, coverage.limited};
    struct text row = {0}, title = {0};
    /* A bar ends a table's cell even inside a code span. */
    for (const char *at = package_title(results, package); *at; at++)
        text_addf(&title, *at == '|' ? "\\%c" : "%c", *at);
    markdown_add_code(&row, text_to_arena(results->arena, &title), PATH_MAX);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        text_addf(&row, " | %s", columns[i] ? gpu_ranges(results->arena, results->hardware, columns[i]) : "-");
    text_add(&row, coverage.driver || coverage.ptx_driver ? " | " : " | none serves; name a GPU for the reason");
    if (coverage.driver)
        phrase_driver(&row, coverage.driver);
    if (coverage.ptx_driver > coverage.driver) {
        text_add(&row, coverage.driver ? "; for PTX, " : "");
        phrase_driver(&row, coverage.ptx_driver);
    }
    page_print(page, STYLE_PLAIN, "| %s |", text_str(&row));
    page_end_whole_line(page);
    text_free(&row);
}

void print_coverage(struct page *page, const struct results *results)
{
    size_t rows = 0;
    for (size_t i = 0; i < results->package_count; i++) {
        if (!package_has_kernels(&results->packages[i]))
            continue;
        if (!rows++) {
            page_print(page, STYLE_PLAIN,
                       "| Package | Machine code for | Only with PTX | Limited on | Oldest driver |");
            page_end_whole_line(page);
            page_print(page, STYLE_PLAIN, "|---|---|---|---|---|");
            page_end_line(page);
        }
        print_coverage_row(page, results, &results->packages[i]);
    }
    if (rows)
        page_end_line(page);
}

static void print_drop(struct page *page, const struct results *results, const struct checked_package *old)
{
    const struct checked_package *newer = old->successor;
    page_print(page, STYLE_BAD, "error:");
    page_print(page, STYLE_PLAIN, " %s drops ", newer ? package_title(results, newer) : "the new build");
    print_gpus(page, results->hardware, old->dropped, true);
    page_print(page, STYLE_PLAIN, ", which %s served", package_title(results->baseline, old));
    page_end_line(page);
    if (!newer)
        print_line(page, "why:", "it has no device code");
    const char *shown = NULL;
    for (gpu_set rest = newer ? old->dropped : 0; rest; rest &= rest - 1) {
        size_t gpu = (size_t)__builtin_ctzll(rest);
        const struct record *lead = package_lead(newer, gpu, newer->verdicts[gpu].reason);
        const char *why = explain_record(results->arena, results->hardware, lead, gpu).why;
        const char *cause = record_cause(results->hardware, lead, gpu);
        if (why && !same_string(shown, cause ? cause : ""))
            print_line(page, "why:",
                       arena_printf(results->arena, "on %s, %s: %s", results->hardware->gpu_keys[gpu],
                                    file_name_of(lead->path), why));
        shown = cause ? cause : "";
    }
    page_end_line(page);
}

static void print_unmatched(struct page *page, const struct results *side, const char *where)
{
    struct short_list list = {.page = page};
    for (size_t i = 0; i < side->package_count; i++) {
        const struct checked_package *package = &side->packages[i];
        if (!package_has_kernels(package) || package->compared)
            continue;
        if (!list.count)
            page_print(page, STYLE_NOTABLE, "not compared, since only in %s: ", where);
        if (short_list_next(&list))
            print_package_name(page, side, package);
    }
    short_list_end(&list);
    if (list.count)
        page_end_line(page);
}

void print_comparison(struct page *page, const struct results *results)
{
    const struct results *baseline = results->baseline;
    for (size_t i = 0; i < baseline->package_count; i++)
        if (baseline->packages[i].dropped)
            print_drop(page, results, &baseline->packages[i]);
    print_unmatched(page, baseline, "the baseline");
    print_unmatched(page, results, "the new build");
    page_print(page, results->dropped ? STYLE_BAD : STYLE_GOOD, results->dropped ? "fails" : "passes");
    page_print(page, STYLE_PLAIN, ": %s",
               results->dropped ? "dropped since the baseline: " : "no GPU was dropped since the baseline");
    print_gpus(page, results->hardware, results->dropped, false);
    page_end_line(page);
}

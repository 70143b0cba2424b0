/* Prints the findings of the packages. */
#include "base/util.h"
#include "base/version.h"
#include "kimgshim/check/output/findings.h"
#include "kimgshim/common/env.h"
#include "output/phrases.h"

static bool shows_finding(const struct record *record, const struct package_finding *finding)
{
    for (gpu_set gpus = finding->gpus; gpus; gpus &= gpus - 1)
        if (record->reasons[__builtin_ctzll(gpus)] == finding->reason)
            return true;
    return false;
}

static size_t count_files(const struct package_finding *finding)
{
    size_t count = 0;
    for (size_t i = 0; i < finding->package->record_count; i++)
        count += shows_finding(finding->package->records[i], finding);
    return count;
}

/* Prints the names of the finding's files, starting with its lead. */
static void print_file_names(struct page *page, const struct package_finding *finding)
{
    struct short_list list = {.page = page};
    const char *lead = file_name_of(finding->lead->path), *previous = lead;
    short_list_next(&list);
    page_print(page, STYLE_PLAIN, "%s", lead);
    for (size_t i = 0; i < finding->package->record_count; i++) {
        const struct record *record = finding->package->records[i];
        const char *name = file_name_of(record->path);
        if (record == finding->lead || !shows_finding(record, finding))
            continue;
        if (same_string(name, lead) || same_string(name, previous))
            list.count++;
        else if (short_list_next(&list))
            page_print(page, STYLE_PLAIN, "%s", previous = name);
    }
    short_list_end(&list);
}

static void print_package_names(struct page *page, const struct results *results, const struct package_finding *from)
{
    struct short_list list = {.page = page};
    for (; from; from = from->next_merged)
        if (short_list_next(&list))
            print_package_name(page, results, from->package);
    short_list_end(&list);
}

static void print_headline(struct page *page, const struct results *results, const struct package_finding *finding)
{
    const struct finding cause = {.cause = finding->lead->verdicts[finding->gpu].cause};
    page_print(page, STYLE_BAD, "error:");
    page_print(page, STYLE_PLAIN, " %s for ", headline_start(&cause));
    print_gpus(page, results->hardware, finding->gpus, false);
    page_print(page, STYLE_PLAIN, " in ");
    if (finding->package->library->package)
        print_package_name(page, results, finding->package);
    else
        page_print(page, STYLE_PLAIN, "%s",
                   finding->lead->platform ? finding->lead->path : file_name_of(finding->lead->path));
    if (finding->merged_count)
        page_print(page, STYLE_PLAIN, " and %zu more", finding->merged_count);
    page_end_line(page);
}

/* Prints what the merged findings have in common, if that is a CUDA release. Returns whether it did. */
static bool print_common_reason(struct page *page, const struct hardware *hardware,
                                const struct package_finding *finding)
{
    enum cause cause = finding->lead->verdicts[finding->gpu].cause;
    if (!finding->merged_count || !finding->cuda)
        return false;
    page_label(page, "why:");
    if (cause_is_in(cause, MISSING_CODE_CAUSES)) {
        page_print(page, STYLE_PLAIN, "each was built with a release of CUDA %u that cannot target ",
                   finding->cuda / 10);
        print_gpus(page, hardware, finding->gpus, false);
    } else {
        if (cause == CAUSE_DRIVER_TOO_OLD && finding->cuda % 10 == 0)
            page_print(page, STYLE_PLAIN, "these are CUDA %u builds, which need ", finding->cuda / 10);
        else
            page_print(page, STYLE_PLAIN, "each has code that needs ");
        print_driver(page, finding->cuda);
        page_print(page, STYLE_PLAIN, " or later");
    }
    page_end_line(page);
    return true;
}

static void print_failure(struct page *page, const struct results *results, const struct package_finding *finding,
                          const struct explanation *explanation)
{
    const struct hardware *hardware = results->hardware;
    print_headline(page, results, finding);
    if (count_files(finding) > 1) {
        page_label(page, "files:");
        print_file_names(page, finding);
        page_end_line(page);
    }
    print_facts(page, results, finding->lead, finding->gpu, finding->gpus);
    if (!print_common_reason(page, hardware, finding) && explanation->why) {
        page_label(page, "why:");
        if (finding->gpus != only_gpu(finding->gpu))
            page_print(page, STYLE_PLAIN, "(on %s) ", hardware->gpu_keys[finding->gpu]);
        page_print(page, STYLE_PLAIN, "%s", explanation->why);
        page_end_line(page);
    }
    print_fix(page, &explanation->fix);
    if (finding->merged_count) {
        page_label(page, "also:");
        print_package_names(page, results, finding->next_merged);
        page_print(page, STYLE_PLAIN, "; --files gives the fix for each");
        page_end_line(page);
    }
    page_end_line(page);
}

void print_compiler_failure(struct page *page, const struct results *results, const struct record *record, size_t gpu,
                            gpu_set gpus)
{
    struct arena arena = {0};
    struct explanation explanation = explain_record(&arena, results->hardware, record, gpu);
    page_print(page, STYLE_BAD, "error:");
    page_print(page, STYLE_PLAIN, " no kernel image can be made for ");
    print_gpus(page, results->hardware, gpus, false);
    page_print(page, STYLE_PLAIN, " in %s %s", record->library.package,
               record->library.version ? record->library.version : "");
    page_end_line(page);
    print_library(page, record->original ? record->original : record, gpu);
    print_line(page, "cause:", record_cause(results->hardware, record, gpu));
    print_line(page, "why:", explanation.why);
    print_fix(page, &explanation.fix);
    page_end_line(page);
    arena_free(&arena);
}

/* A finding that fails only under --strict takes at most three lines. */
static void print_limit(struct page *page, const struct results *results, const struct package_finding *finding,
                        const struct explanation *explanation)
{
    const char *why = explanation->why ? explanation->why : "";
    page_print(page, results->strict ? STYLE_BAD : STYLE_NOTABLE,
               finding->reason == REASON_JIT ? "jit: " : "limited: ");
    print_package_names(page, results, finding);
    page_print(page, STYLE_PLAIN, " on ");
    print_gpus(page, results->hardware, finding->gpus, false);
    if (finding->reason == REASON_JIT) {
        page_print(page, STYLE_PLAIN, ": %s", why);
        page_end_line(page);
        return;
    }
    page_end_line(page);
    page_label(page, "why:");
    if (finding->package->library->package || finding->merged_count) {
        print_file_names(page, finding);
        page_print(page, STYLE_PLAIN, ": ");
    }
    if (finding->reason == REASON_OTHER_GPUS && count_files(finding) > 1)
        why = "built wholly or partly for other GPUs";
    page_print(page, STYLE_PLAIN, "%s", why);
    page_end_line(page);
    if (finding->reason == REASON_OTHER_GPUS && !finding->merged_count && count_files(finding) == 1) {
        page_label(page, "has:");
        print_images(page, &finding->lead->verdicts[finding->gpu].example);
        page_end_line(page);
    }
    print_fix(page, &explanation->fix);
}

void print_packages(struct page *page, const struct results *results)
{
    struct arena arena = {0};
    size_t count, limits = 0;
    const char *previous_fix = NULL, *as_above[] = {"as above"};
    print_table(page, results);
    print_unsupported_gpus(page, results->hardware);
    const struct package_finding *findings = findings_of(&arena, results, &count);
    for (size_t i = 0; i < count; i++) {
        if (findings[i].merged)
            continue;
        if (findings[i].reason == REASON_ONLY_COMPILER) {
            print_compiler_failure(page, results, findings[i].lead, findings[i].gpu, findings[i].gpus);
            previous_fix = NULL;
            continue;
        }
        struct explanation explanation = explain_record(&arena, results->hardware, findings[i].lead, findings[i].gpu);
        const char *fix = xjoin(&arena, &explanation.fix, "\n");
        if (explanation.fix.count && same_string(fix, previous_fix))
            explanation.fix = (struct strings){as_above, 1};
        previous_fix = fix;
        (findings[i].reason == REASON_CODE ? print_failure : print_limit)(page, results, &findings[i], &explanation);
        limits += findings[i].reason != REASON_CODE;
    }
    if (limits)
        page_end_line(page);
    arena_free(&arena);
}

/* Prints the results as text: the packages or the files, the notes, a verdict for each GPU, and what was checked. */
#include "kimgshim/check/output/text.h"

#include "kimgshim/check/output/output.h"

/* Prints `before` and the packages with this status on the GPU, if there are any. */
static void print_packages_with(struct page *page, const struct results *results, size_t gpu,
                                enum package_status status, const char *before)
{
    struct short_list list = {.page = page};
    for (const struct checked_package *package = results->packages;
         package && package < results->packages + results->package_count; package++) {
        if (status_of(package->verdicts[gpu].reason) != status)
            continue;
        page_print(page, STYLE_PLAIN, "%s", list.count ? "" : before);
        const struct record *first = package->records[0];
        const char *name = first->library.package ? first->library.package : short_path(results, first);
        short_list_add(&list, results->arena,
                       first->library.package && first->platform
                           ? arena_printf(results->arena, "%s (%s)", name, first->platform)
                           : name);
    }
    short_list_end(&list);
}

static void print_failing_environments(struct page *page, const struct results *results, size_t gpu)
{
    struct short_list list = {.page = page};
    page_print(page, STYLE_PLAIN, " in ");
    for (size_t i = 0; i < results->environments.count; i++)
        if (status_of(environment_reason(results, results->environments.items[i], gpu)) == STATUS_FAILS &&
            short_list_next(&list))
            page_print(page, STYLE_PLAIN, "%s", results->environments.items[i]);
    if (status_of(environment_reason(results, NULL, gpu)) == STATUS_FAILS && short_list_next(&list))
        page_print(page, STYLE_PLAIN, "files outside the environments");
    short_list_end(&list);
}

static void print_strict_reasons(struct page *page, const struct results *results, struct gpu_verdict verdict)
{
    if (verdict.jit)
        page_print(page, STYLE_PLAIN, "; some code needs compiling from PTX");
    if (results->unread_count)
        page_print(page, STYLE_PLAIN, "; not every file was read");
}

static void print_gpu_verdict(struct page *page, const struct results *results, size_t gpu)
{
    const struct hardware *hardware = results->hardware;
    struct gpu_verdict verdict = gpu_verdict_of(results, gpu);
    print_gpus(page, hardware, only_gpu(gpu), true);
    if (hardware->drivers[gpu].cuda) {
        page_print(page, STYLE_PLAIN, " with ");
        print_named_driver(page, hardware, gpu);
    }
    page_print(page, STYLE_PLAIN, ": ");
    if (verdict.status == STATUS_FAILS) {
        page_print(page, STYLE_BAD, "fails");
        if (hardware->driver_support[gpu] == DRIVER_SERVES_GPU && results->environments.count > 1)
            print_failing_environments(page, results, gpu);
        else if (hardware->driver_support[gpu] == DRIVER_SERVES_GPU)
            print_packages_with(page, results, gpu, STATUS_FAILS, " in ");
    } else if (verdict.status == STATUS_UNKNOWN) {
        page_print(page, STYLE_NOTABLE, "unknown");
        print_packages_with(page, results, gpu, STATUS_UNKNOWN, " for ");
    } else {
        page_print(page, verdict.passes ? STYLE_GOOD : STYLE_BAD, verdict.passes ? "passes" : "fails under --strict");
        print_packages_with(page, results, gpu, STATUS_LIMITED, "; limited: ");
        if (!verdict.has_code)
            page_print(page, STYLE_PLAIN, "; no device code");
        if (results->strict)
            print_strict_reasons(page, results, verdict);
    }
    page_end_line(page);
}

static void print_summary(struct page *page, const struct results *results, struct tally tally)
{
    const struct hardware *hardware = results->hardware;
    const struct input_request *request = results->request;
    const char *files = plural(tally.with_code, "file", "files");
    if (tally.with_code == 0) {
        page_print(page, STYLE_NOTABLE, "no device code");
        page_print(page, STYLE_PLAIN, " in %zu %s", results->files_seen, plural(results->files_seen, "file", "files"));
    } else {
        page_print(page, STYLE_PLAIN,
                   hardware->no_gpu ? "%zu %s with device code, not judged" : "checked %zu %s with device code",
                   tally.with_code, files);
    }
    for (size_t i = 0; request->active_environment && i < request->paths.count; i++)
        page_print(page, STYLE_PLAIN, "%s%s", i ? ", " : "; looked in ", request->paths.items[i]);
    page_print(page, STYLE_PLAIN, "%s", request->active_environment && request->python_path ? ", PYTHONPATH" : "");
    if (tally.with_error)
        page_print(page, STYLE_BAD, "; %zu could not be read or understood", tally.with_error);
    if (results->unread_count)
        page_print(page, STYLE_NOTABLE, "; %zu passed over", results->unread_count);
    if (results->files_ignored)
        page_print(page, STYLE_PLAIN, "; %zu ignored", results->files_ignored);
    page_end_line(page);
}

static void print_without_gpu(struct page *page, const struct results *results, struct tally tally)
{
    bool strict = results->strict;
    print_listing(page, results);
    if (tally.with_code)
        page_end_line(page);
    print_unread(page, results);
    if (!tally.with_code && !strict)
        return;
    page_print(page, strict ? STYLE_BAD : STYLE_NOTABLE, strict ? "fails under --strict:" : "note:");
    page_print(page, STYLE_PLAIN, " %s; for a verdict, name a GPU, as in --gpu \"RTX 3090\"",
               results->hardware->no_gpu);
    page_end_line(page);
}

static void print_with_gpus(struct page *page, const struct results *results, struct tally tally)
{
    const struct hardware *hardware = results->hardware;
    (results->by_file || lists_kernels(results) ? print_files : print_packages)(page, results);
    print_unread(page, results);
    if (tally.with_code)
        print_driver_notes(page, results);
    /* With nothing to judge, the summary is the whole answer. */
    for (size_t gpu = 0; gpu < hardware->machine.device_count; gpu++)
        if (tally.with_code || (!tally.with_error && (results->package_count || !check_passes(results))))
            print_gpu_verdict(page, results, gpu);
}

void print_text(const struct results *results)
{
    struct page page = page_start();
    struct tally tally = results_tally(results);
    if (results->baseline || results->hardware->every_gpu) {
        (results->baseline ? print_comparison : print_coverage)(&page, results);
        print_unread(&page, results);
    } else {
        (results->hardware->no_gpu ? print_without_gpu : print_with_gpus)(&page, results, tally);
    }
    print_summary(&page, results, tally);
}

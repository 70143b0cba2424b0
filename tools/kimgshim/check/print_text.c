/* Prints the results as text: the failing files, then the other files, then the assumptions, and a summary line. */
#include "base/demangle.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "kimgshim/check/check.h"
#include "kimgshim/common/page.h"
#include "output/phrases.h"

enum {
    SHORT_NAME_LIMIT = 60,
};

static void print_part(struct page *page, const char *before, struct text *text, const char *after)
{
    if (text->length)
        page_print(page, STYLE_PLAIN, "%s%s%s", before, text_str(text), after);
    text_free_part(&page->line, text);
}

static void print_gpu(struct page *page, const struct device *device)
{
    page_print(page, STYLE_PLAIN, "sm_%u", device->sm);
    if (device->name)
        page_print(page, STYLE_PLAIN, " (%s)", device->name);
}

static void print_images(struct page *page, const struct module *module)
{
    struct text images = {0};
    phrase_images(&images, module);
    print_part(page, "", &images, "");
}

static void print_line(struct page *page, const char *label, const char *value)
{
    page_label(page, label);
    page_print(page, STYLE_PLAIN, "%s", value);
    page_end_line(page);
}

static void print_library(struct page *page, const struct record *record, const struct gpu_result *gpu_result)
{
    struct text owner = {0};
    phrase_owner(&owner, &record->library);
    page_label(page, "library:");
    page_print(page, STYLE_PLAIN, "%s", record->path);
    print_part(page, " (", &owner, ")");
    page_end_line(page);
    if (gpu_result->object)
        print_line(page, "object:", gpu_result->object);
}

static void print_verdict(struct page *page, const struct gpu_result *gpu_result)
{
    page_label(page, "verdict:");
    page_print(page, STYLE_PLAIN, "%s: ", library_state_name(gpu_result->state));
    if (gpu_result->state == LIBRARY_MISSING && gpu_result->kernels_missing <= 1)
        page_print(page, STYLE_PLAIN, "it cannot run on this GPU");
    else if (gpu_result->state == LIBRARY_MISSING)
        page_print(page, STYLE_PLAIN, "it cannot run on this GPU; %zu kernels cannot load",
                   gpu_result->kernels_missing);
    else if (gpu_result->kernels_missing && gpu_result->kernel_count)
        page_print(page, STYLE_PLAIN, "%zu of %zu kernels cannot load", gpu_result->kernels_missing,
                   gpu_result->kernel_count);
    else
        page_print(page, STYLE_PLAIN, "some kernels cannot load");
    page_end_line(page);
}

static void print_all_kernels(struct page *page, const struct strings *kernels)
{
    for (size_t i = 0; i < kernels->count; i++) {
        struct arena arena = {0};
        const char *name = name_demangle(&arena, kernels->items[i]);
        print_line(page, i ? "" : "kernels:", name_without_return_type(name ? name : kernels->items[i]));
        arena_free(&arena);
    }
}

/* Instances of one template often shorten to the same text, which is then printed once. */
static void print_some_kernels(struct page *page, const struct gpu_result *gpu_result)
{
    struct arena arena = {0};
    struct strings printed = {0};
    page_label(page, "kernels:");
    for (size_t i = 0; i < gpu_result->kernels.count; i++) {
        struct text shown = {0};
        const char *name = name_demangle(&arena, gpu_result->kernels.items[i]);
        name_shorten(&shown, name ? name : gpu_result->kernels.items[i], SHORT_NAME_LIMIT);
        if (!strings_contain(&printed, text_str(&shown)) && strings_add(&arena, &printed, text_str(&shown)))
            page_print(page, STYLE_PLAIN, "%s%s", printed.count > 1 ? ", " : "", text_str(&shown));
        text_free_part(&page->line, &shown);
    }
    if (gpu_result->kernels_missing > printed.count)
        page_print(page, STYLE_PLAIN, " and %zu more (--kernels lists them)",
                   gpu_result->kernels_missing - printed.count);
    page_end_line(page);
    arena_free(&arena);
}

static void print_kernels(struct page *page, const struct check_options *options, const struct gpu_result *gpu_result)
{
    if (options->kernels)
        print_all_kernels(page, &gpu_result->kernels);
    else if (gpu_result->kernels.count)
        print_some_kernels(page, gpu_result);
}

static void print_failure(struct page *page, const struct check_options *options, const struct record *record,
                          size_t gpu)
{
    const struct gpu_result *gpu_result = &record->gpu_results[gpu];
    struct finding finding = {
        .library.path = record->path, .cause = gpu_result->cause, .target = options->targets[gpu]};
    struct text headline = {0};
    phrase_headline(&headline, &finding);
    page_print(page, STYLE_BAD, "error:");
    print_part(page, " ", &headline, "");
    page_end_line(page);

    print_library(page, record, gpu_result);
    print_verdict(page, gpu_result);
    print_kernels(page, options, gpu_result);
    page_label(page, "needs:");
    print_gpu(page, &options->machine.devices[gpu]);
    page_end_line(page);
    page_label(page, "has:");
    print_images(page, &gpu_result->example);
    page_end_line(page);
    print_line(page, "cause:", cause_name(gpu_result->cause));
    if (gpu_result->why)
        print_line(page, "why:", gpu_result->why);
    for (size_t i = 0; i < gpu_result->fix.count; i++)
        print_line(page, i ? "" : "fix:", gpu_result->fix.items[i]);
}

static void print_harmless_missing(struct page *page, const struct check_options *options, const struct record *record,
                                   size_t gpu)
{
    const struct gpu_result *gpu_result = &record->gpu_results[gpu];
    page_print(page, STYLE_NOTABLE, "note:");
    page_print(page, STYLE_PLAIN, " on sm_%u, %s has no image for %zu %s, which does not fail the check",
               options->targets[gpu].sm, file_name_of(record->path), gpu_result->kernels_missing,
               gpu_result->kernels_missing == 1 ? "kernel" : "kernels");
    page_end_line(page);
    print_library(page, record, gpu_result);
    print_kernels(page, options, gpu_result);
}

static void print_blocks(struct page *page, const struct results *results, bool failures)
{
    const struct check_options *options = results->options;
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        for (size_t gpu = 0; record->gpu_results && gpu < options->machine.device_count; gpu++) {
            const struct gpu_result *gpu_result = &record->gpu_results[gpu];
            if (gpu_result->fails != failures || (!failures && !(options->kernels && gpu_result->kernels.count)))
                continue;
            (failures ? print_failure : print_harmless_missing)(page, options, record, gpu);
            page_end_line(page);
        }
    }
}

static void print_file_details(struct page *page, const struct results *results)
{
    print_blocks(page, results, true);
    print_blocks(page, results, false);
}

enum {
    COLUMN_WIDTH = 9,
    FILES_NAMED = 3,
};

static const char *plural(size_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

/* If only one directory or archive was given, its own name is omitted, since it would repeat on every row. */
static const char *short_path(const struct results *results, const struct record *record)
{
    const char *rest = record->path + record->root_length;
    rest += starts_with(rest, "!/") ? 2 : *rest == '/';
    return results->options->paths.count == 1 && *rest ? rest : record->path;
}

static void print_listing(struct page *page, const struct results *results)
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

static void print_state(struct page *page, const struct gpu_result *gpu_result)
{
    enum style style = gpu_result->state == LIBRARY_NATIVE ? STYLE_GOOD : STYLE_NOTABLE;
    page_print(page, gpu_result->fails ? STYLE_BAD : style, "%-*s", COLUMN_WIDTH,
               library_state_name(gpu_result->state));
}

static void print_rows(struct page *page, const struct results *results, bool failing)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (!record->gpu_results || record_fails(results, record) != failing)
            continue;
        for (size_t gpu = 0; gpu < results->options->machine.device_count; gpu++)
            print_state(page, &record->gpu_results[gpu]);
        page_print(page, STYLE_PLAIN, "%s", short_path(results, record));
        page_end_line(page);
    }
}

static void print_table(struct page *page, const struct results *results)
{
    for (size_t gpu = 0; gpu < results->options->machine.device_count; gpu++)
        page_print(page, STYLE_LABEL, "sm_%-*u", COLUMN_WIDTH - (int)strlen("sm_"), results->options->targets[gpu].sm);
    page_print(page, STYLE_LABEL, "file");
    page_end_line(page);
    print_rows(page, results, true);
    print_rows(page, results, false);
    page_end_line(page);
}

/* Prints a line for each file that passes with a limitation. `jit` is false if the table has shown which need PTX
 * compiled. */
static void print_remarks(struct page *page, const struct results *results, size_t gpu, bool jit)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        const struct gpu_result *gpu_result = record->gpu_results ? &record->gpu_results[gpu] : NULL;
        if (!gpu_result || gpu_result->fails ||
            !(gpu_result->state == LIBRARY_MISSING || gpu_result->state == LIBRARY_PARTIAL ||
              (jit && gpu_result->state == LIBRARY_JIT)))
            continue;
        page_print(page, STYLE_NOTABLE, "%s:", library_state_name(gpu_result->state));
        page_print(page, STYLE_PLAIN, " %s on sm_%u: ", short_path(results, record), results->options->targets[gpu].sm);
        if (gpu_result->state == LIBRARY_JIT)
            page_print(page, STYLE_PLAIN, "loads once the driver has compiled its PTX");
        else if (gpu_result->state == LIBRARY_MISSING)
            page_print(page, STYLE_PLAIN, "cannot run, but only an optional feature uses it");
        else
            page_print(page, STYLE_PLAIN, "%zu of %zu kernels are built only for other GPUs' a or f targets",
                       gpu_result->kernels_missing, gpu_result->kernel_count);
        page_end_line(page);
    }
}

static void print_driver(struct page *page, unsigned cuda)
{
    const struct driver_release *release = driver_for_cuda(cuda);
    if (release)
        page_print(page, STYLE_PLAIN, "driver %u (CUDA %u.%u)", release->branch, DOTTED(cuda));
    else
        page_print(page, STYLE_PLAIN, "a driver for CUDA %u.%u", DOTTED(cuda));
}

/* Whether `gpu` is the first with its value. One line is printed for all the GPUs that share a value. */
static bool leads_group(const unsigned *values, size_t gpu)
{
    for (size_t i = 0; i < gpu; i++)
        if (values[i] == values[gpu])
            return false;
    return true;
}

static void print_group(struct page *page, const struct check_options *options, const unsigned *values, size_t first)
{
    for (size_t gpu = first; gpu < options->machine.device_count; gpu++)
        if (values[gpu] == values[first])
            page_print(page, STYLE_PLAIN, "%ssm_%u", gpu > first ? ", " : "", options->targets[gpu].sm);
}

static void print_assumptions(struct page *page, const struct check_options *options)
{
    unsigned assumed[CHECK_GPU_LIMIT];
    for (size_t gpu = 0; gpu < options->machine.device_count; gpu++)
        assumed[gpu] = options->targets[gpu].cuda;
    for (size_t gpu = 0; gpu < options->machine.device_count; gpu++) {
        if (!leads_group(assumed, gpu))
            continue;
        page_print(page, STYLE_NOTABLE, "note:");
        page_print(page, STYLE_PLAIN, " assuming ");
        print_driver(page, assumed[gpu]);
        page_print(page, STYLE_PLAIN, ", the %s for ", assumed[gpu] == driver_newest()->cuda ? "newest known" : "last");
        print_group(page, options, assumed, gpu);
        page_print(page, STYLE_PLAIN, "; --driver names another");
        page_end_line(page);
    }
}

static void print_files_needing(struct page *page, const struct results *results, const unsigned *needed, size_t first)
{
    size_t count = 0;
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        bool needs = false;
        for (size_t gpu = first; record->gpu_results && gpu < results->options->machine.device_count; gpu++)
            needs |= needed[gpu] == needed[first] && record->gpu_results[gpu].oldest_driver == needed[first];
        if (needs && count++ < FILES_NAMED)
            page_print(page, STYLE_PLAIN, "%s%s", count > 1 ? ", " : "", file_name_of(record->path));
    }
    if (count > FILES_NAMED)
        page_print(page, STYLE_PLAIN, " and %zu more", count - FILES_NAMED);
    page_print(page, STYLE_PLAIN, " %s ", plural(count, "needs", "need"));
}

/* Prints, for each GPU, the files that need the newest driver. */
static void print_dependences(struct page *page, const struct results *results)
{
    const struct check_options *options = results->options;
    unsigned needed[CHECK_GPU_LIMIT] = {0};
    for (size_t i = 0; i < results->record_count; i++)
        for (size_t gpu = 0; results->records[i].gpu_results && gpu < options->machine.device_count; gpu++)
            if (results->records[i].gpu_results[gpu].oldest_driver > needed[gpu])
                needed[gpu] = results->records[i].gpu_results[gpu].oldest_driver;
    for (size_t gpu = 0; gpu < options->machine.device_count; gpu++) {
        if (!needed[gpu] || !leads_group(needed, gpu))
            continue;
        page_print(page, STYLE_NOTABLE, "note:");
        page_print(page, STYLE_PLAIN, " the verdict for ");
        print_group(page, options, needed, gpu);
        page_print(page, STYLE_PLAIN, " depends on the driver: ");
        print_files_needing(page, results, needed, gpu);
        print_driver(page, needed[gpu]);
        page_print(page, STYLE_PLAIN, " or later");
        page_end_line(page);
    }
}

static void print_gpus(struct page *page, const struct results *results, bool only_failing)
{
    const struct report *machine = &results->options->machine;
    for (size_t gpu = 0, printed = 0; gpu < machine->device_count; gpu++) {
        bool shown = !only_failing;
        for (size_t i = 0; i < results->record_count && !shown; i++)
            shown = results->records[i].gpu_results && results->records[i].gpu_results[gpu].fails;
        if (!shown)
            continue;
        page_print(page, STYLE_PLAIN, "%s", printed++ ? ", " : " on ");
        print_gpu(page, &machine->devices[gpu]);
    }
    if (machine->driver.version) {
        page_print(page, STYLE_PLAIN, " with driver %s", machine->driver.version);
    } else if (machine->driver.cuda) {
        page_print(page, STYLE_PLAIN, " with ");
        print_driver(page, machine->driver.cuda);
    }
}

static void print_summary(struct page *page, const struct results *results, struct tally tally)
{
    const char *files = plural(tally.with_code, "file", "files");
    if (tally.with_code == 0) {
        page_print(page, STYLE_NOTABLE, "no device code");
        page_print(page, STYLE_PLAIN, " in %zu %s", results->files_seen, plural(results->files_seen, "file", "files"));
    } else if (results->options->no_gpu) {
        page_print(page, STYLE_PLAIN, "%zu %s with device code, not judged", tally.with_code, files);
    } else {
        size_t count = tally.failing ? tally.failing : tally.loading;
        page_print(page,
                   tally.failing      ? STYLE_BAD
                   : tally.with_error ? STYLE_NOTABLE
                                      : STYLE_GOOD,
                   "%zu of %zu %s with device code %s", count, tally.with_code, files,
                   tally.failing ? "cannot load" : "can load");
        print_gpus(page, results, tally.failing > 0);
    }
    if (results->options->active_environment)
        page_print(page, STYLE_PLAIN, "; checked %s", results->options->paths.items[0]);
    if (tally.with_error)
        page_print(page, STYLE_BAD, "; %zu could not be read or understood", tally.with_error);
    if (results->files_ignored)
        page_print(page, STYLE_PLAIN, "; %zu ignored", results->files_ignored);
    page_end_line(page);
}

static void print_verdicts(struct page *page, const struct results *results)
{
    const struct check_options *options = results->options;
    print_file_details(page, results);
    size_t gpus = options->machine.device_count;
    if (gpus > 1)
        print_table(page, results);
    for (size_t gpu = 0; gpu < gpus; gpu++)
        print_remarks(page, results, gpu, gpus == 1);
    if (options->driver_assumed) {
        print_assumptions(page, options);
        print_dependences(page, results);
    }
}

bool print_text(const struct results *results)
{
    struct page page = page_start();
    struct tally tally = results_tally(results);
    if (tally.with_code && results->options->no_gpu) {
        print_listing(&page, results);
        page_end_line(&page);
        page_print(&page, STYLE_NOTABLE, "note:");
        page_print(&page, STYLE_PLAIN, " %s; for a verdict, name a GPU, as in --gpu \"RTX 3090\"",
                   results->options->no_gpu);
        page_end_line(&page);
    } else if (tally.with_code) {
        print_verdicts(&page, results);
    }
    print_summary(&page, results, tally);
    return page_finish(&page);
}

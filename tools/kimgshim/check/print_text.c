/* The survey as text: problems, then the other files, then what was assumed, and one line to sum up. */
#include "base/demangle.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "kimgshim/check/check.h"
#include "kimgshim/check/terminal.h"
#include "output/phrases.h"

enum {
    SHORT_NAME_LIMIT = 60,
};

static void say_text(struct page *page, const char *before, struct text *text, const char *after)
{
    if (text->length)
        page_say(page, STYLE_PLAIN, "%s%s%s", before, text_str(text), after);
    text_free_part(&page->line, text);
}

static void say_gpu(struct page *page, const struct device *device)
{
    page_say(page, STYLE_PLAIN, "sm_%u", device->sm);
    if (device->name)
        page_say(page, STYLE_PLAIN, " (%s)", device->name);
}

static void say_images(struct page *page, const struct module *module)
{
    struct text images = {0};
    wording_images(&images, module);
    say_text(page, "", &images, "");
}

static void print_line(struct page *page, const char *label, const char *value)
{
    page_label(page, label);
    page_say(page, STYLE_PLAIN, "%s", value);
    page_end_line(page);
}

static void print_library(struct page *page, const struct record *record, const struct answer *answer)
{
    struct text owner = {0};
    wording_owner(&owner, &record->library);
    page_label(page, "library:");
    page_say(page, STYLE_PLAIN, "%s", record->path);
    say_text(page, " (", &owner, ")");
    page_end_line(page);
    if (answer->object)
        print_line(page, "object:", answer->object);
}

static void print_verdict(struct page *page, const struct answer *answer)
{
    page_label(page, "verdict:");
    page_say(page, STYLE_PLAIN, "%s: ", library_state_name(answer->state));
    if (answer->state == LIBRARY_MISSING && answer->kernels_lacking <= 1)
        page_say(page, STYLE_PLAIN, "it cannot run on this GPU");
    else if (answer->state == LIBRARY_MISSING)
        page_say(page, STYLE_PLAIN, "it cannot run on this GPU; %zu kernels cannot load", answer->kernels_lacking);
    else if (answer->kernels_lacking && answer->kernel_count)
        page_say(page, STYLE_PLAIN, "%zu of %zu kernels cannot load", answer->kernels_lacking, answer->kernel_count);
    else
        page_say(page, STYLE_PLAIN, "some kernels cannot load");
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

/* Instances of one template often shorten to the same words, which are then said once. */
static void print_some_kernels(struct page *page, const struct answer *answer)
{
    struct arena arena = {0};
    struct strings said = {0};
    page_label(page, "kernels:");
    for (size_t i = 0; i < answer->kernels.count; i++) {
        struct text shown = {0};
        const char *name = name_demangle(&arena, answer->kernels.items[i]);
        name_shorten(&shown, name ? name : answer->kernels.items[i], SHORT_NAME_LIMIT);
        if (!strings_contain(&said, text_str(&shown)) && strings_add(&arena, &said, text_str(&shown)))
            page_say(page, STYLE_PLAIN, "%s%s", said.count > 1 ? ", " : "", text_str(&shown));
        text_free_part(&page->line, &shown);
    }
    if (answer->kernels_lacking > said.count)
        page_say(page, STYLE_PLAIN, " and %zu more (--kernels lists them)", answer->kernels_lacking - said.count);
    page_end_line(page);
    arena_free(&arena);
}

static void print_kernels(struct page *page, const struct request *request, const struct answer *answer)
{
    if (request->kernels)
        print_all_kernels(page, &answer->kernels);
    else if (answer->kernels.count)
        print_some_kernels(page, answer);
}

static void print_problem(struct page *page, const struct request *request, const struct record *record, size_t gpu)
{
    const struct answer *answer = &record->answers[gpu];
    struct finding finding = {.library.path = record->path, .cause = answer->cause, .target = request->targets[gpu]};
    struct text headline = {0};
    wording_headline(&headline, &finding);
    page_say(page, STYLE_BAD, "error:");
    say_text(page, " ", &headline, "");
    page_end_line(page);

    print_library(page, record, answer);
    print_verdict(page, answer);
    print_kernels(page, request, answer);
    page_label(page, "needs:");
    say_gpu(page, &request->machine.devices[gpu]);
    page_end_line(page);
    page_label(page, "has:");
    say_images(page, &answer->example);
    page_end_line(page);
    print_line(page, "cause:", cause_name(answer->cause));
    if (answer->why)
        print_line(page, "why:", answer->why);
    for (size_t i = 0; i < answer->fix.count; i++)
        print_line(page, i ? "" : "fix:", answer->fix.items[i]);
}

static void print_harmless_gaps(struct page *page, const struct request *request, const struct record *record,
                                size_t gpu)
{
    const struct answer *answer = &record->answers[gpu];
    page_say(page, STYLE_NOTABLE, "note:");
    page_say(page, STYLE_PLAIN, " on sm_%u, %s has no image for %zu %s, which does not fail the check",
             request->targets[gpu].sm, file_name_of(record->path), answer->kernels_lacking,
             answer->kernels_lacking == 1 ? "kernel" : "kernels");
    page_end_line(page);
    print_library(page, record, answer);
    print_kernels(page, request, answer);
}

static void print_blocks(struct page *page, const struct survey *survey, bool failures)
{
    const struct request *request = survey->request;
    for (size_t i = 0; i < survey->record_count; i++) {
        const struct record *record = &survey->records[i];
        for (size_t gpu = 0; record->answers && gpu < request->machine.device_count; gpu++) {
            const struct answer *answer = &record->answers[gpu];
            if (answer->fails != failures || (!failures && !(request->kernels && answer->kernels.count)))
                continue;
            (failures ? print_problem : print_harmless_gaps)(page, request, record, gpu);
            page_end_line(page);
        }
    }
}

static void problems_print(struct page *page, const struct survey *survey)
{
    print_blocks(page, survey, true);
    print_blocks(page, survey, false);
}

enum {
    COLUMN_WIDTH = 9,
    FILES_NAMED = 3,
};

static const char *plural(size_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

/* Under a single folder or archive, its own name would only repeat on every row. */
static const char *short_path(const struct survey *survey, const struct record *record)
{
    const char *rest = record->path + record->root_length;
    rest += starts_with(rest, "!/") ? 2 : *rest == '/';
    return survey->request->paths.count == 1 && *rest ? rest : record->path;
}

static void print_listing(struct page *page, const struct survey *survey)
{
    for (size_t i = 0; i < survey->record_count; i++) {
        const struct record *record = &survey->records[i];
        if (!record->answers)
            continue;
        page_say(page, STYLE_LABEL, "%s", short_path(survey, record));
        page_say(page, STYLE_PLAIN, ": ");
        say_images(page, &record->images);
        page_end_line(page);
    }
}

static void say_state(struct page *page, const struct answer *answer)
{
    enum style style = answer->state == LIBRARY_NATIVE ? STYLE_GOOD : STYLE_NOTABLE;
    page_say(page, answer->fails ? STYLE_BAD : style, "%-*s", COLUMN_WIDTH, library_state_name(answer->state));
}

static void print_rows(struct page *page, const struct survey *survey, bool failing)
{
    for (size_t i = 0; i < survey->record_count; i++) {
        const struct record *record = &survey->records[i];
        if (!record->answers || record_fails(survey, record) != failing)
            continue;
        for (size_t gpu = 0; gpu < survey->request->machine.device_count; gpu++)
            say_state(page, &record->answers[gpu]);
        page_say(page, STYLE_PLAIN, "%s", short_path(survey, record));
        page_end_line(page);
    }
}

static void print_table(struct page *page, const struct survey *survey)
{
    for (size_t gpu = 0; gpu < survey->request->machine.device_count; gpu++)
        page_say(page, STYLE_LABEL, "sm_%-*u", COLUMN_WIDTH - (int)strlen("sm_"), survey->request->targets[gpu].sm);
    page_say(page, STYLE_LABEL, "file");
    page_end_line(page);
    print_rows(page, survey, true);
    print_rows(page, survey, false);
    page_end_line(page);
}

/* The files that do not fail, but come with a catch. A table has already shown which need their PTX compiled. */
static void print_remarks(struct page *page, const struct survey *survey, size_t gpu, bool jit)
{
    for (size_t i = 0; i < survey->record_count; i++) {
        const struct record *record = &survey->records[i];
        const struct answer *answer = record->answers ? &record->answers[gpu] : NULL;
        if (!answer || answer->fails ||
            !(answer->state == LIBRARY_MISSING || answer->state == LIBRARY_PARTIAL ||
              (jit && answer->state == LIBRARY_JIT)))
            continue;
        page_say(page, STYLE_NOTABLE, "%s:", library_state_name(answer->state));
        page_say(page, STYLE_PLAIN, " %s on sm_%u: ", short_path(survey, record), survey->request->targets[gpu].sm);
        if (answer->state == LIBRARY_JIT)
            page_say(page, STYLE_PLAIN, "loads once the driver has compiled its PTX");
        else if (answer->state == LIBRARY_MISSING)
            page_say(page, STYLE_PLAIN, "cannot run, but only an optional feature uses it");
        else
            page_say(page, STYLE_PLAIN, "%zu of %zu kernels are built only for other GPUs' a or f targets",
                     answer->kernels_lacking, answer->kernel_count);
        page_end_line(page);
    }
}

static void say_driver(struct page *page, unsigned cuda)
{
    const struct driver_release *release = driver_for_cuda(cuda);
    if (release)
        page_say(page, STYLE_PLAIN, "driver %u (CUDA %u.%u)", release->branch, DOTTED(cuda));
    else
        page_say(page, STYLE_PLAIN, "a driver for CUDA %u.%u", DOTTED(cuda));
}

/* Whether `gpu` is the first with its value, and so speaks for all that share it. */
static bool leads_group(const unsigned *values, size_t gpu)
{
    for (size_t i = 0; i < gpu; i++)
        if (values[i] == values[gpu])
            return false;
    return true;
}

static void say_group(struct page *page, const struct request *request, const unsigned *values, size_t leader)
{
    for (size_t gpu = leader; gpu < request->machine.device_count; gpu++)
        if (values[gpu] == values[leader])
            page_say(page, STYLE_PLAIN, "%ssm_%u", gpu > leader ? ", " : "", request->targets[gpu].sm);
}

static void print_assumptions(struct page *page, const struct request *request)
{
    unsigned assumed[REQUEST_GPU_LIMIT];
    for (size_t gpu = 0; gpu < request->machine.device_count; gpu++)
        assumed[gpu] = request->targets[gpu].cuda;
    for (size_t gpu = 0; gpu < request->machine.device_count; gpu++) {
        if (!leads_group(assumed, gpu))
            continue;
        page_say(page, STYLE_NOTABLE, "note:");
        page_say(page, STYLE_PLAIN, " assuming ");
        say_driver(page, assumed[gpu]);
        page_say(page, STYLE_PLAIN, ", the %s for ", assumed[gpu] == driver_newest()->cuda ? "newest known" : "last");
        say_group(page, request, assumed, gpu);
        page_say(page, STYLE_PLAIN, "; --driver names another");
        page_end_line(page);
    }
}

static void say_files_needing(struct page *page, const struct survey *survey, const unsigned *needed, size_t leader)
{
    size_t count = 0;
    for (size_t i = 0; i < survey->record_count; i++) {
        const struct record *record = &survey->records[i];
        bool needs = false;
        for (size_t gpu = leader; record->answers && gpu < survey->request->machine.device_count; gpu++)
            needs |= needed[gpu] == needed[leader] && record->answers[gpu].oldest_driver == needed[leader];
        if (needs && count++ < FILES_NAMED)
            page_say(page, STYLE_PLAIN, "%s%s", count > 1 ? ", " : "", file_name_of(record->path));
    }
    if (count > FILES_NAMED)
        page_say(page, STYLE_PLAIN, " and %zu more", count - FILES_NAMED);
    page_say(page, STYLE_PLAIN, " %s ", plural(count, "needs", "need"));
}

/* Names the files that ask most of the driver on each GPU. */
static void print_dependences(struct page *page, const struct survey *survey)
{
    const struct request *request = survey->request;
    unsigned needed[REQUEST_GPU_LIMIT] = {0};
    for (size_t i = 0; i < survey->record_count; i++)
        for (size_t gpu = 0; survey->records[i].answers && gpu < request->machine.device_count; gpu++)
            if (survey->records[i].answers[gpu].oldest_driver > needed[gpu])
                needed[gpu] = survey->records[i].answers[gpu].oldest_driver;
    for (size_t gpu = 0; gpu < request->machine.device_count; gpu++) {
        if (!needed[gpu] || !leads_group(needed, gpu))
            continue;
        page_say(page, STYLE_NOTABLE, "note:");
        page_say(page, STYLE_PLAIN, " the verdict for ");
        say_group(page, request, needed, gpu);
        page_say(page, STYLE_PLAIN, " depends on the driver: ");
        say_files_needing(page, survey, needed, gpu);
        say_driver(page, needed[gpu]);
        page_say(page, STYLE_PLAIN, " or later");
        page_end_line(page);
    }
}

static void say_gpus(struct page *page, const struct survey *survey, bool only_failing)
{
    const struct report *machine = &survey->request->machine;
    for (size_t gpu = 0, said = 0; gpu < machine->device_count; gpu++) {
        bool shown = !only_failing;
        for (size_t i = 0; i < survey->record_count && !shown; i++)
            shown = survey->records[i].answers && survey->records[i].answers[gpu].fails;
        if (!shown)
            continue;
        page_say(page, STYLE_PLAIN, "%s", said++ ? ", " : " on ");
        say_gpu(page, &machine->devices[gpu]);
    }
    if (machine->driver.version) {
        page_say(page, STYLE_PLAIN, " with driver %s", machine->driver.version);
    } else if (machine->driver.cuda) {
        page_say(page, STYLE_PLAIN, " with ");
        say_driver(page, machine->driver.cuda);
    }
}

static void print_summary(struct page *page, const struct survey *survey, struct tally tally)
{
    const char *files = plural(tally.with_code, "file", "files");
    if (tally.with_code == 0) {
        page_say(page, STYLE_NOTABLE, "no device code");
        page_say(page, STYLE_PLAIN, " in %zu %s", survey->files_seen, plural(survey->files_seen, "file", "files"));
    } else if (survey->request->no_gpu) {
        page_say(page, STYLE_PLAIN, "%zu %s with device code, not judged", tally.with_code, files);
    } else {
        size_t count = tally.failing ? tally.failing : tally.loading;
        page_say(page,
                 tally.failing    ? STYLE_BAD
                 : tally.troubled ? STYLE_NOTABLE
                                  : STYLE_GOOD,
                 "%zu of %zu %s with device code %s", count, tally.with_code, files,
                 tally.failing ? "cannot load" : "can load");
        say_gpus(page, survey, tally.failing > 0);
    }
    if (survey->request->active_environment)
        page_say(page, STYLE_PLAIN, "; checked %s", survey->request->paths.items[0]);
    if (tally.troubled)
        page_say(page, STYLE_BAD, "; %zu could not be read or understood", tally.troubled);
    if (survey->files_ignored)
        page_say(page, STYLE_PLAIN, "; %zu ignored", survey->files_ignored);
    page_end_line(page);
}

static void print_verdicts(struct page *page, const struct survey *survey)
{
    const struct request *request = survey->request;
    problems_print(page, survey);
    size_t gpus = request->machine.device_count;
    if (gpus > 1)
        print_table(page, survey);
    for (size_t gpu = 0; gpu < gpus; gpu++)
        print_remarks(page, survey, gpu, gpus == 1);
    if (request->driver_assumed) {
        print_assumptions(page, request);
        print_dependences(page, survey);
    }
}

bool output_text(const struct survey *survey)
{
    struct page page = page_start();
    struct tally tally = survey_tally(survey);
    if (tally.with_code && survey->request->no_gpu) {
        print_listing(&page, survey);
        page_end_line(&page);
        page_say(&page, STYLE_NOTABLE, "note:");
        page_say(&page, STYLE_PLAIN, " %s; for a verdict, name a GPU, as in --gpu \"RTX 3090\"",
                 survey->request->no_gpu);
        page_end_line(&page);
    } else if (tally.with_code) {
        print_verdicts(&page, survey);
    }
    print_summary(&page, survey, tally);
    return page_finish(&page);
}

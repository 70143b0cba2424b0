/* The survey as text: problems, then the other files, then what was assumed, and one line to sum up. */
#include "kimgshim/check/check.h"

#include "base/util.h"
#include "catalog/drivers.h"
#include "kimgshim/check/problems.h"
#include "output/phrases.h"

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

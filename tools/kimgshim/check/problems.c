#include "kimgshim/check/problems.h"

#include "base/demangle.h"
#include "base/util.h"
#include "output/phrases.h"

enum {
    SHORT_NAME_LIMIT = 60,
};

static void say_text(struct page *page, const char *before, struct text *text, const char *after)
{
    if (text->length)
        page_say(page, STYLE_PLAIN, "%s%s%s", before, text_str(text), after);
    page->line.failed |= text->failed;
    text_free(text);
}

void say_gpu(struct page *page, const struct device *device)
{
    page_say(page, STYLE_PLAIN, "sm_%u", device->sm);
    if (device->name)
        page_say(page, STYLE_PLAIN, " (%s)", device->name);
}

void say_images(struct page *page, const struct module *module)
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
        page->line.failed |= shown.failed;
        text_free(&shown);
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

void problems_print(struct page *page, const struct survey *survey)
{
    print_blocks(page, survey, true);
    print_blocks(page, survey, false);
}

/* Prints the answer of `kimgshim find` as text. */
#include "kimgshim/check/output/text.h"
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "host/premises.h"
#include "kimgshim/common/env.h"
#include "kimgshim/find/find.h"

const char *candidate_summary(const struct find_question *question, const struct candidate *candidate)
{
    struct text summary = {0};
    for (size_t gpu = 0; gpu < question->gpus.machine.device_count; gpu++) {
        const struct wheel_verdict *verdict = &candidate->verdicts[gpu];
        if (!verdict->has_code && verdict->status < STATUS_UNKNOWN)
            return "no device code";
        text_addf(&summary, "%s%s on %s", gpu ? ", " : "", status_name(verdict->status), question->gpus.gpu_keys[gpu]);
        if (verdict->status <= STATUS_LIMITED && library_lacking(question, verdict))
            text_addf(&summary, " (in %s, which you need)", library_lacking(question, verdict));
        else if (verdict->status == STATUS_FAILS ? verdict->cause != CAUSE_NONE : verdict->ptx.count > 0)
            text_addf(&summary, " (%s)", verdict->status == STATUS_FAILS ? cause_name(verdict->cause) : "PTX");
    }
    return text_to_arena(question->arena, &summary);
}

static void print_names(struct page *page, const struct strings *names)
{
    struct short_list list = {.page = page};
    for (size_t i = 0; i < names->count; i++)
        if (short_list_next(&list))
            page_print(page, STYLE_PLAIN, "%s", names->items[i]);
    short_list_end(&list);
}

static void print_code(struct page *page, const struct find_question *question, const struct candidate *answer)
{
    size_t gpus = question->gpus.machine.device_count;
    for (size_t gpu = 0; gpu < gpus; gpu++) {
        const struct wheel_verdict *verdict = &answer->verdicts[gpu];
        page_label(page, gpu ? "" : "code:");
        if (verdict->ptx.count < verdict->files)
            page_print(page, STYLE_PLAIN, "machine code%s", verdict->ptx.count ? ", and " : "");
        page_print(page, STYLE_PLAIN, "%s for %s", verdict->ptx.count ? "PTX" : "", question->gpus.gpu_keys[gpu]);
        if (verdict->ptx.count) {
            page_print(page, STYLE_PLAIN, "; the driver must compile ");
            print_names(page, &verdict->ptx);
            page_print(page, STYLE_PLAIN, ", which slows the first run");
        }
        if (driver_is_assumed(&question->gpus, gpu) && verdict->oldest_driver) {
            page_print(page, STYLE_PLAIN, "; needs ");
            print_driver(page, verdict->oldest_driver);
            page_print(page, STYLE_PLAIN, " or later");
        }
        page_end_line(page);
    }
    for (size_t gpu = 0, shown = 0; gpu < gpus; gpu++) {
        const struct wheel_verdict *verdict = &answer->verdicts[gpu];
        struct strings partial = {0};
        for (size_t i = 0; i < verdict->limited.count; i++)
            if (!strings_contain(&verdict->missing, verdict->limited.items[i]))
                xstrings_add(question->arena, &partial, verdict->limited.items[i], NULL);
        if (!verdict->limited.count)
            continue;
        page_label(page, shown++ ? "" : "limited:");
        page_print(page, STYLE_PLAIN, "on %s, ", question->gpus.gpu_keys[gpu]);
        print_names(page, &verdict->missing);
        page_print(page, STYLE_PLAIN, "%s%s%s", verdict->missing.count ? " cannot run" : "",
                   verdict->missing.count && partial.count ? ", and " : "", partial.count ? "some kernels of " : "");
        print_names(page, &partial);
        page_print(page, STYLE_PLAIN, "%s", partial.count ? " are only for other GPUs" : "");
        page_end_line(page);
    }
}

static void print_releases_read(struct page *page, const struct find_question *question)
{
    int width = 0;
    for (size_t i = 0; i < question->count; i++)
        if (question->candidates[i].verdicts && (int)strlen(question->candidates[i].wheel.published.version) > width)
            width = (int)strlen(question->candidates[i].wheel.published.version);
    for (size_t i = 0, shown = 0; i < question->count; i++) {
        const struct candidate *candidate = &question->candidates[i];
        if (!candidate->verdicts)
            continue;
        page_label(page, shown++ ? "" : "read:");
        page_print(page, STYLE_PLAIN, "%-*s  %s", width, candidate->wheel.published.version,
                   candidate_summary(question, candidate));
        if (candidate->error)
            page_print(page, STYLE_PLAIN, ": %s", candidate->error);
        else
            page_print(page, STYLE_PLAIN, "; %s%s", size_text(question->arena, candidate->wheel.size),
                       candidate->wheel.remembered ? ", read earlier" : "");
        page_end_line(page);
    }
}

static void print_assumptions(struct page *page, const struct find_question *question, const struct candidate *answer)
{
    struct strings unread = assumed_releases(question, answer);
    if (unread.count) {
        page_label(page, "assumed:");
        page_print(page, STYLE_PLAIN, "that the %zu %s not read also %s (", unread.count,
                   answer ? plural(unread.count, "newer release", "newer releases")
                          : plural(unread.count, "release", "releases"),
                   plural(unread.count, "fails", "fail"));
        print_names(page, &unread);
        page_print(page, STYLE_PLAIN, "); --all reads them");
        page_end_line(page);
    }
    if (driver_is_assumed(&question->gpus, 0) && answer)
        print_line(page, unread.count ? "" : "assumed:", "that the driver is new enough; --driver names it");
}

static bool any_has_code(const struct find_question *question)
{
    for (size_t i = 0; i < question->count; i++)
        if (question->candidates[i].verdicts &&
            (question->candidates[i].verdicts->has_code || question->candidates[i].error))
            return true;
    return false;
}

/* Only the package's own wheels were read, so the user is told how to judge those that it needs. */
static void print_dependency_hint(struct page *page, const struct find_question *question,
                                  const struct candidate *release)
{
    struct text command = {0};
    struct premises premises = {0};
    premises_find_command(question->arena, &premises);
    add_with_value(
        &command, "its dependencies were not read; this reads them:", premises.command ? premises.command : "kimgshim");
    text_addf(&command, " check%s", gpu_options_of(question->arena, &question->gpus));
    if (question->python) {
        text_add(&command, " --python");
        add_argument(&command, "%s", question->python);
    }
    add_argument(&command, "%s%s%s", question->wanted.name, question->wanted.extras, candidate_pin(question, release));
    page_step(page, "note:", text_to_arena(question->arena, &command));
}

static void print_headline(struct page *page, const struct find_question *question, const struct candidate *answer)
{
    const struct requirement *wanted = &question->wanted;
    if (answer) {
        page_print(page, STYLE_GOOD, "%s %s", wanted->name, answer->wheel.published.version);
        page_print(page, STYLE_PLAIN, " is the newest release found%s%s that covers ",
                   *wanted->bounds ? " within " : "", wanted->bounds);
    } else {
        page_print(page, STYLE_BAD, "no release");
        page_print(page, STYLE_PLAIN, " of %s%s was found that covers ", wanted->name, wanted->bounds);
    }
    print_hardware(page, &question->gpus);
    page_end_line(page);
}

void find_print_text(const struct find_question *question, const struct candidate *answer)
{
    struct page page = page_start();
    print_headline(&page, question, answer);
    if (answer)
        print_code(&page, question, answer);
    print_releases_read(&page, question);
    print_assumptions(&page, question, answer);
    const struct candidate *with_dependencies = answer ? answer : any_has_code(question) ? NULL : question->candidates;
    if (with_dependencies && with_dependencies->wheel.requirements.count && !question->index_files.settings.count)
        print_dependency_hint(&page, question, with_dependencies);
    if (!answer && any_has_code(question))
        print_line(
            &page, "note:",
            arena_printf(question->arena,
                         "what remains is a pre-release (ask for '%s>=0a0'), another index, or a build from source",
                         question->wanted.name));
    struct strings warnings = warnings_of(question, answer);
    for (size_t i = 0; i < warnings.count; i++)
        print_line(&page, i ? "" : "warning:", warnings.items[i]);
    if (answer)
        page_command(&page, "install:", install_command(question, answer));
}

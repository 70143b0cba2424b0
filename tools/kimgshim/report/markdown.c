/* The report has a line for each finding, then each finding's message with its details folded, then how to reproduce
 * it. If that is too long, details are dropped before messages, and later findings before earlier ones. */
#include "kimgshim/common/markdown.h"
#include "base/demangle.h"
#include "base/util.h"
#include "kimgshim/report/render.h"
#include "kimgshim/report/reproduce.h"
#include "output/message.h"
#include "output/schema.h"
#include "output/title.h"

enum {
    MOST_FINDINGS = 40,
    OVERVIEW_LIMIT = 12000,
    NAME_LIMIT = 100,
    ROOM_FOR_NOTES = 512,
    RANGES_SHOWN = 12,
};

struct section {
    struct text message, finding, process;
    bool message_fits, details_fit;
};

/* Counts the distinct ranks in occurrences that are sorted by rank. A rank repeats when a job was restarted, or when
 * two jobs share a directory. */
static size_t count_ranks(const struct occurrence *occurrences, size_t count)
{
    size_t ranks = count > 0;
    for (size_t i = 1; i < count; i++)
        ranks += occurrences[i].rank.number != occurrences[i - 1].rank.number;
    return ranks;
}

static void add_ranks(struct text *text, const struct occurrence *occurrences, size_t count)
{
    text_add(text, count_ranks(occurrences, count) == 1 ? "rank " : "ranks ");
    size_t next = 0;
    for (size_t shown = 0; next < count && shown < RANGES_SHOWN; shown++) {
        unsigned first = occurrences[next].rank.number, last = first;
        for (; next < count && occurrences[next].rank.number <= last + 1; next++)
            last = occurrences[next].rank.number;
        text_addf(text, "%s%u", shown ? ", " : "", first);
        if (last > first)
            text_addf(text, "-%u", last);
    }
    if (next < count)
        text_addf(text, " and %zu more", count_ranks(occurrences + next, count - next));
}

/* Appends "ranks 8-15 on 2 hosts", "3 processes on 1 host" or the like, in under 400 bytes. */
static void text_add_occurrences(struct text *text, const struct group *group)
{
    size_t ranked = 0;
    while (ranked < group->occurrence_count && group->occurrences[ranked].rank.known)
        ranked++;
    size_t others = group->occurrence_count - ranked;
    if (ranked)
        add_ranks(text, group->occurrences, ranked);
    if (others)
        text_addf(text, "%s%zu process%s%s", ranked ? " and " : "", others, others == 1 ? "" : "es",
                  ranked ? " without a rank" : "");
    if (group->hosts.count && group->occurrence_count > 1)
        text_addf(text, " on %zu host%s", group->hosts.count, group->hosts.count == 1 ? "" : "s");
}

static void add_subject(struct text *out, const struct finding *finding)
{
    text_addf(out, "%s in ", finding->suspected ? "suspected fault" : severity_name(finding->severity));
    if (finding->origin == ORIGIN_RUN_TIME)
        text_add(out, "run-time code loaded by ");
    struct text title = {0};
    if (title_of_finding(&title, finding))
        markdown_add_code(out, text_str(&title), NAME_LIMIT);
    else
        text_add(out, "an unknown library");
    text_free(&title);
    const char *kernel = finding->kernel_name ? finding->kernel_name : finding->kernel;
    if (kernel) {
        struct text name = {0};
        name_shorten(&name, kernel, NAME_LIMIT);
        text_add(out, ", kernel ");
        markdown_add_code(out, text_str(&name), NAME_LIMIT);
        text_free(&name);
    }
}

static void add_overview_line(struct text *out, const struct job_summary *summary, const struct group *group,
                              size_t number)
{
    const struct finding *finding = group->finding;
    text_addf(out, "%zu. ", number);
    if (summary->process_count > 1 || group->occurrences->rank.known) {
        text_add_occurrences(out, group);
        text_add(out, ", ");
    }
    text_addf(out, finding->device.sm ? "sm_%u: " : "an unknown GPU: ", finding->device.sm);
    add_subject(out, finding);
    text_addf(out, " (%s)\n", cause_name(finding->cause));
}

/* Returns how many findings it lists. */
static size_t add_overview(struct text *out, const struct job_summary *summary)
{
    size_t total = HASH_COUNT(summary->groups), listed = 0, start = out->length;
    bool loads = summary->groups->finding->cause == CAUSE_STUB_KERNEL;
    text_add(out, loads ? "## This program launches a kernel that is only a stub on its GPU\n\n"
                        : "## CUDA cannot load this program's GPU code\n\n");
    for (const struct group *group = summary->groups;
         group && listed < MOST_FINDINGS && out->length - start < OVERVIEW_LIMIT; group = group->hh.next)
        add_overview_line(out, summary, group, ++listed);
    if (listed < total)
        text_addf(out, "\n%zu more did not fit here; `kimgshim report --json` gives them all.\n", total - listed);
    if (summary->unread_count)
        text_addf(out, "\nLeft out: %zu file%s that could not be read.\n", summary->unread_count,
                  summary->unread_count == 1 ? "" : "s");
    return listed;
}

static void add_change_of_verdict(struct text *out, const struct group *group)
{
    enum cause now = group->finding->cause;
    if (group->saved_cause == now)
        return;
    text_add(out, "\n**The verdict now differs.** ");
    if (group->saved_cause)
        text_addf(out, "The saved cause is `%s`", cause_name(group->saved_cause));
    else
        text_add(out, "The saved cause is not one that this release knows");
    text_addf(out, "; from the same facts, kimgshim " KIMGSHIM_VERSION " works out `%s`, as shown above.\n",
              cause_name(now));
}

static void add_message(struct text *out, const struct group *group, size_t number, bool several)
{
    struct text message = {0}, lines = {0};
    message_write(&message, group->report, group->finding, 0, false);
    /* The pid is removed, so that the same failure gives the same text. */
    const char *after_pid = strstr(text_str(&message), "]: ");
    text_add(&lines, after_pid ? after_pid + strlen("]: ") : text_str(&message));
    text_free(&message);
    if (several)
        text_addf(out, "\n### Finding %zu\n", number);
    text_add(out, "\n");
    markdown_add_fenced(out, "text", &lines);

    const struct finding *finding = group->finding;
    if (finding->python_file) {
        text_addf(out, "\nCalled from line %d of ", finding->python_line);
        markdown_add_code(out, finding->python_file, 4 * NAME_LIMIT);
        text_add(out, ".\n");
    }
    add_change_of_verdict(out, group);
}

static void add_folded(struct text *out, const char *title, struct text *blocks)
{
    text_addf(out, "\n<details><summary>%s</summary>\n", title);
    text_append(out, blocks);
    text_add(out, "\n</details>\n");
}

static void build_section(struct section *section, const struct job_summary *summary, const struct group *group,
                          size_t number)
{
    add_message(&section->message, group, number, HASH_COUNT(summary->groups) > 1);
    struct text blocks = {0};
    details_add_finding(&blocks, summary, group);
    add_folded(&section->finding, "Library, kernel, images and stack", &blocks);
    details_add_process(&blocks, group);
    add_folded(&section->process,
               group->occurrence_count > 1 ? "Machine and program (of the first of these processes)"
                                           : "Machine and program",
               &blocks);
}

static void refer_to_earlier_process(struct section *sections, size_t index)
{
    struct text *process = &sections[index].process;
    for (size_t i = 0; i < index; i++) {
        if (strcmp(text_str(&sections[i].process), text_str(process)) == 0) {
            text_truncate(process, 0);
            text_addf(process, "\nMachine and program: as in finding %zu.\n", i + 1);
            return;
        }
    }
}

static bool take_room(size_t *room, size_t size)
{
    if (size > *room)
        return false;
    *room -= size;
    return true;
}

static bool take_room_for_details(size_t *room, const struct section *section)
{
    return section->message_fits && take_room(room, section->finding.length + section->process.length);
}

/* The sections that are kept always run from the first finding, so that a reference to an earlier one stays valid. */
static void choose_what_fits(struct section *sections, size_t count, size_t room)
{
    sections[0].message_fits = take_room(&room, sections[0].message.length);
    sections[0].details_fit = take_room_for_details(&room, &sections[0]);
    for (size_t i = 1; i < count && sections[i - 1].message_fits; i++)
        sections[i].message_fits = take_room(&room, sections[i].message.length);
    for (size_t i = 1; i < count && sections[i - 1].details_fit; i++)
        sections[i].details_fit = take_room_for_details(&room, &sections[i]);
}

/* Appends the text if it is wanted, and frees it. */
static void move_text(struct text *out, struct text *text, bool wanted)
{
    if (wanted)
        text_append(out, text);
    else
        text_free(text);
}

void markdown_write(struct text *out, const struct job_summary *summary)
{
    const struct group *group = summary->groups;
    if (!group) {
        text_add(out, "The reports hold no findings.\n");
        return;
    }
    size_t start = out->length, count = add_overview(out, summary);
    struct text ending = {0};
    reproduce_add_section(&ending, group->report, group->finding, group->hh.next != NULL);

    struct section sections[MOST_FINDINGS] = {0};
    for (size_t i = 0; i < count && group; i++, group = group->hh.next) {
        build_section(&sections[i], summary, group, i + 1);
        refer_to_earlier_process(sections, i);
    }
    choose_what_fits(sections, count, MARKDOWN_LIMIT - ROOM_FOR_NOTES - (out->length - start) - ending.length);
    for (size_t i = 0; i < count; i++) {
        move_text(out, &sections[i].message, sections[i].message_fits);
        move_text(out, &sections[i].finding, sections[i].details_fit);
        move_text(out, &sections[i].process, sections[i].details_fit);
    }
    if (!sections[count - 1].details_fit)
        text_add(out, "\nSome details were left out, to fit into an issue; `kimgshim report --json` gives them all.\n");
    text_append(out, &ending);
}

/* Prints a plan as text or as JSON. */
#include "kimgshim/check/output/output.h"
#include "base/util.h"
#include "kimgshim/check/output/text.h"
#include "kimgshim/common/env.h"
#include "kimgshim/fix/plan.h"
#include "output/json.h"

#include <stdio.h>

/* The package whose requirement brings this one, or NULL. One that the user wants explains the most. */
static const char *requirement_on(struct plan *plan, const struct member *member)
{
    const char *why = NULL;
    FOR_MEMBERS (plan, other) {
        if (!other->planned || other->removed || (why && !other->wanted))
            continue;
        FOR_NEEDS (other->planned, need)
            if (need->member == member && !need_is_met(need, member->installed) && need_is_met(need, member->planned) &&
                need_applies(plan, other, need))
                why = member->installed
                          ? arena_printf(plan->arena, "%s %s requires %s%s", other->name, version_of(other->planned),
                                         member->name, need->requirement.bounds)
                          : arena_printf(plan->arena, "required by %s", other->name);
    }
    return why;
}

static const char *why_of(struct plan *plan, const struct member *member)
{
    if (member->removed)
        return "no longer needed";
    if (member->replaces && !member->installed)
        return arena_printf(plan->arena, "in place of %s, which is for the wrong CUDA release", member->replaces->name);
    if (member->planned == member->again && !member->fault)
        return "it shares files with a package that is removed";
    const char *why = requirement_on(plan, member);
    if (member->fault && (member->installed || !why || (plan->into_empty && is_bounded(member))))
        why = member->fault;
    if (why)
        return why;
    if (!member->installed)
        return member->wanted ? "named in your requirements" : "chosen by the resolver";
    FOR_NEEDS (member->installed, need)
        if (need->member->planned && !need_is_met(need, need->member->planned) && need_applies(plan, member, need))
            return arena_printf(plan->arena, "the installed release requires %s%s", need->member->name,
                                need->requirement.bounds);
    return is_companion(member) && member->pin ? "it must be of the same variant as torch"
                                               : "the resolver chose it, to fit the rest";
}

static struct strings command_lines(struct plan *plan, const struct plan_commands *commands)
{
    struct strings lines = {0};
    const struct command_list lists[] = {commands->project, commands->removal, commands->install, commands->finish};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        add_command_lines(plan, &lists[i], &lines);
    return lines;
}

static uint64_t download_size(const struct plan *plan)
{
    uint64_t size = 0;
    FOR_MEMBERS (plan, member)
        size += member_changes(member) ? member->planned->wheel.size : 0;
    return size;
}

static void print_headline(struct page *page, const struct plan *plan, enum style style, const char *verdict,
                           const char *verb)
{
    page_print(page, style, "%s", verdict);
    page_print(page, STYLE_PLAIN, " %s ", verb);
    print_hardware(page, &plan->gpus);
    page_end_line(page);
}

/* Packages that are added or removed for one reason share a line. */
static void print_group(struct page *page, struct plan *plan, const char *label, bool removed)
{
    struct strings reasons = {0}, *groups = NULL;
    size_t count = 0;
    FOR_MEMBERS (plan, member) {
        if (removed ? !member->removed : !member_changes(member) || member->installed)
            continue;
        const char *why = why_of(plan, member);
        size_t i = 0;
        while (i < count && !same_string(reasons.items[i], why))
            i++;
        if (i == count && strings_add(plan->arena, &reasons, why))
            ARENA_APPEND(plan->arena, groups, count, (struct strings){0});
        xstrings_addf(plan->arena, &groups[i], "%s %s", member->name, version_of(member->planned));
    }
    for (size_t i = 0; i < count; i++)
        print_line(page, i ? "" : label,
                   arena_printf(plan->arena, "%s: %s", xjoin(plan->arena, &groups[i], ", "), reasons.items[i]));
}

static void print_changes(struct page *page, struct plan *plan)
{
    size_t shown = 0, wheels = 0;
    for (int at_fault = 1; at_fault >= 0; at_fault--) {
        FOR_MEMBERS (plan, member) {
            wheels += at_fault && member_changes(member);
            if (member_changes(member) && member->installed && (member->fault != NULL) == at_fault)
                print_line(page, shown++ ? "" : "change:",
                           arena_printf(plan->arena, "%s %s -> %s: %s", member->name, version_of(member->installed),
                                        version_of(member->planned), why_of(plan, member)));
        }
    }
    print_group(page, plan, "add:", false);
    print_group(page, plan, "remove:", true);
    uint64_t size = download_size(plan);
    if (wheels)
        print_line(page, "size:",
                   !size ? "nothing to download; uv has all of it in its cache"
                         : arena_printf(plan->arena, "%s to download, in %zu wheel%s", size_text(plan->arena, size),
                                        wheels, wheels == 1 ? "" : "s"));
}

/* A program that met the error in a limited package needs a search that `fix` does not make. */
static void print_limits(struct page *page, struct plan *plan, const struct results *results)
{
    struct strings files = {0};
    unsigned oldest = 0;
    for (size_t gpu = 0; gpu < plan->gpus.machine.device_count; gpu++) {
        unsigned needed = driver_is_assumed(&plan->gpus, gpu) ? gpu_verdict_of(results, gpu).oldest_driver : 0;
        oldest = needed > oldest ? needed : oldest;
        for (size_t i = 0; i < results->package_count; i++) {
            const struct checked_package *package = &results->packages[i];
            enum reason reason = package->verdicts[gpu].reason;
            const char *name =
                package->library->package ? normalised_name(plan->arena, package->library->package) : NULL;
            if (name && status_of(reason) == STATUS_LIMITED && reason != REASON_LEFTOVER &&
                !strings_contain(&files, name))
                strings_add(plan->arena, &files, name);
        }
    }
    if (oldest) {
        page_label(page, "assumed:");
        page_print(page, STYLE_PLAIN, "that you have ");
        print_driver(page, oldest);
        page_print(page, STYLE_PLAIN, " or later; --driver names yours");
        page_end_line(page);
    }
    if (files.count)
        print_line(page, "limited:",
                   arena_printf(plan->arena,
                                "%s: some optional parts cannot run; kimgshim check names them, and kimgshim find "
                                "PACKAGE --needs FILE looks for a release in which one does",
                                xjoin(plan->arena, &files, ", ")));
}

void plan_print_text(struct plan *plan, const struct plan_commands *commands, const struct results *judged,
                     bool applies)
{
    struct page page = page_start();
    const char *subject =
        plan->into_empty ? xjoin(plan->arena, &plan->files, ", ") : plan->downloader.python.home.python;
    bool stands = has_plan(commands), idle = !stands && !plan->unresolved_count;
    if (idle)
        print_headline(&page, plan, STYLE_GOOD,
                       "nothing to do:", arena_printf(plan->arena, "no package of %s fails on", subject));
    else
        print_headline(&page, plan, stands && !plan->unresolved_count ? STYLE_GOOD : STYLE_BAD,
                       !stands                  ? "no plan"
                       : plan->unresolved_count ? "a partial plan"
                                                : "a plan",
                       arena_printf(plan->arena, "for %s on", subject));
    if (plan->driver_note && (plan->driver_would_do || !stands) && !idle)
        print_line(
            &page, "driver:",
            arena_printf(plan->arena, "%s%s", stands ? "instead of this plan, you can " : "", plan->driver_note));
    if (stands)
        print_changes(&page, plan);
    for (size_t i = 0; i < plan->unresolved_count; i++) {
        print_line(&page,
                   "fails:", arena_printf(plan->arena, "%s: %s", plan->unresolved[i].name, plan->unresolved[i].why));
        if (!stands)
            print_fix(&page, &plan->unresolved[i].steps);
    }
    if (stands && plan->unresolved_count)
        print_line(&page, "", "after this plan, kimgshim check gives the command for each rebuild");
    if (stands || idle)
        print_limits(&page, plan, judged);
    for (size_t i = 0; i < plan->notes.count; i++)
        print_line(&page, i ? "" : "note:", plan->notes.items[i]);
    if (stands && !applies)
        printf("\nRun %s:\n  %s\n",
               plan->into_empty                               ? "this in an empty environment"
               : plan->downloader.python.home.premises.access ? "these where the environment can be changed"
               : why_unchangeable(plan)                       ? "these, since --apply cannot change this environment"
                                                              : "the same command with --apply, or these",
               xjoin(plan->arena, (struct strings[]){command_lines(plan, commands)}, "\n  "));
}

void plan_print_json(struct plan *plan, const struct plan_commands *commands)
{
    json_t *changes = json_array(), *unresolved = json_array();
    FOR_MEMBERS (plan, member)
        if (has_plan(commands) && (member_changes(member) || member->removed))
            changes =
                json_with_item(changes, json_pack("{s:s, s:o, s:o, s:o}", "name", member->name, "from",
                                                  json_of_name(version_of(member->installed)), "to",
                                                  json_of_name(member->removed ? NULL : version_of(member->planned)),
                                                  "why", json_of_name(why_of(plan, member))));
    for (size_t i = 0; i < plan->unresolved_count; i++)
        unresolved = json_with_item(unresolved,
                                    json_pack("{s:o, s:o, s:o}", "name", json_of_name(plan->unresolved[i].name), "why",
                                              json_of_name(arena_printf(plan->arena, "%s%s%s", plan->unresolved[i].why,
                                                                        plan->driver_note ? "; " : "",
                                                                        plan->driver_note ? plan->driver_note : "")),
                                              "fix", json_of_names(&plan->unresolved[i].steps)));
    struct strings lines = command_lines(plan, commands), restore = {0};
    add_command_lines(plan, &commands->restore, &restore);
    /* clang-format off */
    print_json_value(json_pack("{s:s, s:i, s:o, s:o, s:o, s:o, s:I, s:o, s:o, s:o}",
                               "format", "kimgshim-fix",
                               "version", 1,
                               "commands", json_of_names(&lines),
                               "unresolved", unresolved,
                               "changes", changes,
                               "restore", json_of_names(&restore),
                               "size", (json_int_t)(has_plan(commands) ? download_size(plan) : 0),
                               "driver", json_of_name(plan->driver_would_do ? plan->driver_note : NULL),
                               "notes", json_of_names(&plan->notes),
                               "error", json_of_name(plan->error)));
    /* clang-format on */
}

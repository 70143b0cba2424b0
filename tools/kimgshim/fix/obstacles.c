/* Says what stands in the way of a plan. */
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/fix/plan.h"

/* Names the bounds on failing packages that only the user can loosen. */
static const char *ties_on(struct plan *plan, const struct member *member)
{
    struct text ties = {0};
    for (size_t i = 0; i < plan->lines.requirements.count; i++) {
        struct requirement line;
        if (requirement_parse(plan->arena, plan->lines.requirements.items[i], &line) && *line.bounds &&
            member_named(plan, line.name)->fault)
            text_addf(&ties, "; your requirements ask for %s%s, and loosening that may give a plan", line.name,
                      line.bounds);
    }
    mark_wanted(plan);
    FOR_MEMBERS (plan, other) {
        const char *extras = extras_for_other_major(plan, other);
        if (extras)
            text_addf(&ties, "; requiring %s[%s] in place of [%s] may give a plan", other->name, extras, other->extras);
        if (!other->held || other->is_project || !other->planned)
            continue;
        FOR_NEEDS (other->planned, need)
            if (need->member->fault && *need->requirement.bounds && need_applies(plan, other, need))
                text_addf(&ties, "; %s requires %s%s, and keeps its version because %s", other->name,
                          need->member->name, need->requirement.bounds, other->held);
    }
    if (member->wanted && member->installed && !plan->driver_would_do && !ties.length)
        text_add(&ties, "; if your program does not use it, uninstall it and ask again");
    return downloader_shown(&plan->downloader, text_to_arena(plan->arena, &ties));
}

void plan_block(struct plan *plan, struct member *member, const char *conflict)
{
    struct arena *arena = plan->arena;
    for (const struct build *build = member->builds; build; build = build->next) {
        if (build->unreadable) {
            plan->error = arena_printf(arena, "no plan was found, but %s %s could not be read: %s", member->name,
                                       version_of(build), build->error);
            return;
        }
    }
    plan_judge(plan, &plan->gpus);
    const char *search =
        member->answer || (member == plan->torch && plan->torch_tried && conflict)
            ? "the releases that would run do not fit with the other packages"
        : !member->releases.count && !is_part_of_cuda(member)
            ? "the index has no wheel of it for this Python"
            : arena_printf(arena, "no release was found that runs, among those that %s's settings allow",
                           plan->downloader.python.uv ? "uv" : "pip");
    const struct member *first = plan->members;
    while (first && !first->fails_installed)
        first = first->next;
    const char *why = member->fault ? member->fault : failure_text(plan, member);
    if (first && !member->fails_installed)
        why = arena_printf(arena, "it must change with %s, whose %s; but %s", first->name, first->fault, why);
    add_unresolved(plan, member->name, arena_printf(arena, "%s, and %s%s", why, search, ties_on(plan, member)),
                   member->failure, member->failure_gpu);
    if (conflict)
        strings_add(arena, &plan->notes, conflict);
    plan->blocked = true;
}

/* A package such as vLLM is built together with one release of PyTorch. If the driver is all that both lack, an older
 * release would take the whole environment back with it, so that is searched for only when a file asks for it. */
bool plan_prefers_driver(struct plan *plan)
{
    FOR_MEMBERS (plan, member) {
        if (!plan->driver_would_do || plan->files.count || !plan->torch->failure || !member->failure ||
            !member->wanted || member->held || member->project->torch_wheel || member->planned != member->installed)
            continue;
        FOR_NEEDS (member->installed, need) {
            if (need->member != plan->torch || !starts_with(need->requirement.bounds, "=="))
                continue;
            add_unresolved(
                plan, member->name,
                arena_printf(plan->arena,
                             "%s; it requires torch%s, so an older release would replace most of the environment; "
                             "to look for one anyway, put the line %s in a file, and give that with -r",
                             member->fault, need->requirement.bounds, member->name),
                NULL, 0);
            return plan->blocked = true;
        }
    }
    return false;
}

/* What pip and uv cannot replace. Only the user's own builds leave the rest of the plan standing, since their rebuild
 * comes after it. */
void plan_report_held(struct plan *plan)
{
    const struct results *results = &plan->judged;
    bool torch_moves = member_changes(plan->torch) && plan->torch->installed;
    for (size_t i = 0; i < results->package_count; i++) {
        const struct checked_package *package = &results->packages[i];
        const char *name = package->library->package;
        const struct member *member = name ? member_named(plan, normalised_name(plan->arena, name)) : NULL;
        bool own_build = member && member->installed ? member->built_here : package->records[0]->own_build;
        const char *held = member && member->held ? member->held
                           : name                 ? "pip and uv cannot replace this copy"
                                                  : "it is in no package";
        name = member ? member->name : package->records[0]->path;
        size_t gpu = 0;
        while (gpu + 1 < plan->gpus.machine.device_count && status_of(package->verdicts[gpu].reason) < STATUS_UNKNOWN)
            gpu++;
        const struct record *lead = package_lead(package, gpu, package->verdicts[gpu].reason);
        if (package->worst >= STATUS_UNKNOWN) {
            add_unresolved(plan, name,
                           arena_printf(plan->arena, "%s; %s%s", record_failure_text(plan, lead, gpu), held,
                                        own_build ? ", so it needs a rebuild" : ""),
                           lead, gpu);
            plan->blocked |= !own_build;
        } else if (torch_moves && package->library->links_libtorch && (!member || member->held)) {
            xstrings_addf(plan->arena, &plan->notes,
                          "%s was built for torch %s and stays as it is, because %s; it needs a rebuild for torch %s",
                          name, version_of(plan->torch->installed), held, version_of(plan->torch->planned));
        }
    }
}

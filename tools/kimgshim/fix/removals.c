/* Decides which packages go. One that nothing needs any more still stays, since the user's own program may import it,
 * unless it is a part of CUDA, or it fails, or it loses a requirement. */
#include "base/util.h"
#include "catalog/exceptions.h"
#include "kimgshim/check/judge/links.h"
#include "kimgshim/check/judge/siblings.h"
#include "kimgshim/common/env.h"
#include "kimgshim/fix/plan.h"

/* Wheels whose names differ only in their CUDA release own the same paths. Returns such a twin that is needed. */
static struct member *overlapping_twin(struct plan *plan, const struct member *member)
{
    const char *stem = name_without_cuda(plan->arena, member->name);
    FOR_MEMBERS (plan, other)
        if (other != member && other->needed && other->planned && !same_string(stem, member->name) &&
            starts_with(other->name, stem) && !same_string(stem, other->name) &&
            same_string(name_without_cuda(plan->arena, other->name), stem))
            return other;
    return NULL;
}

static bool stays_unchanged(const struct plan *plan, const struct record *file)
{
    FOR_MEMBERS (plan, member)
        if (member->planned && same_package(member->name, file->library.package))
            return member->needed && !member_changes(member);
    return true;
}

static size_t count_packages_with_compiler(struct plan *plan)
{
    plan_judge(plan, &plan->gpus);
    size_t count = 0;
    for (size_t i = 0; i < plan->judged.package_count; i++) {
        const struct checked_package *package = &plan->judged.packages[i];
        bool has_one = false;
        for (size_t k = 0; k < package->record_count; k++)
            has_one |= package->records[k]->compiles_for != NULL;
        count += has_one;
    }
    return count;
}

/* Whether a package that compiles its kernels would have no compiler without this one. */
static bool is_last_compiler(struct plan *plan, struct member *member)
{
    member->removed = true;
    size_t without = count_packages_with_compiler(plan);
    member->removed = false;
    return without < count_packages_with_compiler(plan);
}

/* Packages such as CuPy and ONNX Runtime use the libraries that came with PyTorch, and do not require them. A sibling
 * build does not count, since the program chooses the one for the CUDA release that is there. */
static bool is_used_without_requirement(const struct plan *plan, const struct member *member)
{
    const struct results *results = &plan->judged;
    const struct record *user, *library;
    for (size_t i = 0; (user = results_file(results, i)); i++) {
        if (has_siblings(user) || !stays_unchanged(plan, user))
            continue;
        for (size_t k = 0; (library = results_file(&member->installed->wheel.files, k)); k++)
            if (strings_contain(&user->links.needed, link_name_of(library)))
                return true;
    }
    return false;
}

/* Whether a requirement that was met would no longer be. */
static bool is_stranded(const struct plan *plan, const struct member *member)
{
    FOR_NEEDS (member->installed, need)
        if (need_is_met(need, need->member->installed) &&
            (need->member->removed || !need_is_met(need, need->member->planned)) && need_applies(plan, member, need))
            return true;
    return false;
}

static bool brings_code(struct plan *plan, struct member *member)
{
    mark_wanted(plan);
    const char *extras = xjoin(plan->arena, &member->needed_extras, ",");
    clear_needed(plan);
    mark_needed(plan, member, extras);
    FOR_MEMBERS (plan, other)
        if (other->needed && other->has_code && !other->removed)
            return true;
    return false;
}

/* The resolver can be rid of a failing package by choosing a release of its dependant that has no device code at all.
 * The failing package is then made to stay. */
static bool keep_dropped_code(struct plan *plan)
{
    bool again = false;
    FOR_MEMBERS (plan, member) {
        if (!member_changes(member) || !member->installed)
            continue;
        FOR_NEEDS (member->installed, need)
            if (need->member->removed && need->member->fault && !need->member->wanted && !brings_code(plan, member))
                again = need->member->wanted = true;
    }
    return again;
}

/* An older uv does not record what the user asked for, so a package that only loses a requirement is first offered to
 * the resolver. Returns whether one was. */
static bool choose_removals(struct plan *plan)
{
    bool again = false;
    FOR_MEMBERS (plan, member) {
        if (!member->installed || member->needed || member->removed || member_changes(member))
            continue;
        if (is_nvidias(member) && !overlapping_twin(plan, member) &&
            ((member->marked && !member->causes) || is_used_without_requirement(plan, member) ||
             is_last_compiler(plan, member))) {
            member->wanted = member->causes != 0; /* it then needs a release that runs */
            mark_needed(plan, member, NULL);
        } else if (member->by_uv && !plan->uv_marks_names && !is_part_of_cuda(member) && !member->causes &&
                   !member->given_up && is_stranded(plan, member)) {
            again = member->wanted = member->on_trial = true;
        }
    }
    for (bool grew = !again; grew;) {
        grew = false;
        FOR_MEMBERS (plan, member)
            if (member->installed && !member->needed && !member->removed && !member_changes(member) &&
                (is_nvidias(member) || member->causes || names_wrong_major(plan, member->name) ||
                 is_stranded(plan, member)))
                grew = member->removed = true;
    }
    return again;
}

bool plan_removals(struct plan *plan)
{
    mark_wanted(plan);
    FOR_MEMBERS (plan, member)
        member->removed = member->is_leftover && !member->needed;
    plan_judge(plan, &plan->gpus);
    bool again = choose_removals(plan);
    FOR_MEMBERS (plan, member) {
        struct member *twin = member->removed ? overlapping_twin(plan, member) : NULL;
        if (twin && !member_changes(twin) && !twin->held) {
            twin->planned = twin->again = build_of(plan, twin, twin->installed->wheel.published);
            again = true;
        }
        if (member->tainted && !member->released && !member->held && !member->removed && !member_changes(member) &&
            is_stranded(plan, member))
            again = member->released = true;
    }
    plan_judge(plan, &plan->gpus);
    again |= add_toolkit_extras(plan);
    return keep_dropped_code(plan) || again;
}

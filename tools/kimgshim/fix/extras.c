/* The extras that the user chose, as in jax[cuda12]. No installer records them, and they hold the bounds on CUDA's
 * libraries, so they are inferred from what is installed. */
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "kimgshim/common/env.h"
#include "kimgshim/fix/plan.h"

/* The two digits of CUDA's major release in "cu12", "cuda12-local" or "jax-cuda12-plugin"; or NULL. */
static const char *major_in(const char *name)
{
    for (const char *at = name; (at = strstr(at, "cu")); at++) {
        const char *digits = at + strlen(starts_with(at, "cuda") ? "cuda" : "cu");
        if ((at == name || is_in(at[-1], "-_")) && strspn(digits, DIGITS) == 2)
            return digits;
    }
    return NULL;
}

bool is_part_of_cuda(const struct member *member)
{
    return is_nvidias(member) || major_in(member->name);
}

bool major_is_too_new(const struct plan *plan, unsigned major)
{
    for (size_t gpu = 0; gpu < plan->gpus.machine.device_count; gpu++) {
        const struct gpu_arch *arch = gpu_arch_of(plan->gpus.targets[gpu].sm);
        if ((arch && arch->last_toolkit && arch->last_toolkit / 10 < major) ||
            (!plan->gpus.driver_open_ended[gpu] && plan->gpus.targets[gpu].cuda / 10 < major))
            return true;
    }
    return false;
}

bool names_wrong_major(const struct plan *plan, const char *name)
{
    unsigned major = major_in(name) ? major_of_version(major_in(name)) : 0;
    bool too_old = false;
    for (size_t gpu = 0; gpu < plan->gpus.machine.device_count; gpu++) {
        const struct gpu_arch *arch = gpu_arch_of(plan->gpus.targets[gpu].sm);
        too_old |= arch && arch->first_toolkit / 10 > major;
    }
    return major && (too_old || major_is_too_new(plan, major));
}

static bool is_added_by(const struct plan *plan, const struct need *need, const char *extras)
{
    const json_t *variables = plan->downloader.python.markers;
    return !marker_holds(need->requirement.marker, variables, "") &&
           marker_holds(need->requirement.marker, variables, extras);
}

bool offers_extra(const struct plan *plan, const struct build *build, const char *extras)
{
    FOR_NEEDS (build, need)
        if (is_added_by(plan, need, extras))
            return true;
    return false;
}

/* Whether all that the extras add is installed, with the extras that they ask for in turn. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` limits it */
static bool is_installed_with(const struct plan *plan, const struct member *member, const char *extras, unsigned depth)
{
    FOR_NEEDS (member->installed, need)
        if (is_added_by(plan, need, extras) &&
            (!need_is_met(need, need->member->installed) ||
             (depth && *need->requirement.extras &&
              !is_installed_with(plan, need->member, need->requirement.extras, depth - 1))))
            return false;
    return true;
}

static bool is_explained_by(const struct plan *plan, const struct member *member, const struct need *need,
                            const char *extras)
{
    FOR_NEEDS (member->installed, same)
        if (same->member == need->member && !*need->requirement.extras && is_added_by(plan, same, extras))
            return true;
    return false;
}

/* Only an extra that explains some GPU code counts: nothing else requires that package, the user did not name it, and
 * none of the `earlier` extras brings it. */
static bool explains_code(const struct plan *plan, const struct member *member, const char *extra, const char *earlier)
{
    FOR_NEEDS (member->installed, need) {
        const struct member *other = need->member;
        if (is_added_by(plan, need, extra) && !is_explained_by(plan, member, need, earlier) && other != member &&
            other->installed && !other->needed &&
            (is_part_of_cuda(other) || (other->installed->wheel.files.record_count && !other->marked)))
            return true;
    }
    return false;
}

void infer_extras(struct plan *plan, struct member *member)
{
    enum {
        DEEPEST = 4
    };
    struct strings seen = {0}, in_use = {0};
    FOR_NEEDS (member->installed, need) {
        const char *name = need->requirement.marker ? strstr(need->requirement.marker, "extra") : NULL;
        name = name ? strpbrk(name, "'\"") : NULL;
        name = name ? arena_strndup(plan->arena, name + 1, strcspn(name + 1, "'\"")) : NULL;
        if (name && !strings_contain(&seen, name) && strings_add(plan->arena, &seen, name) &&
            explains_code(plan, member, name, xjoin(plan->arena, &in_use, ",")) &&
            is_installed_with(plan, member, name, DEEPEST))
            strings_add(plan->arena, &in_use, name);
    }
    member->extras = in_use.count ? xjoin(plan->arena, &in_use, ",") : NULL;
    member->extras_inferred = in_use.count;
}

/* The name with the next major release of CUDA in the right direction; NULL if that would not do either. */
static const char *with_other_major(struct plan *plan, const char *name)
{
    const char *digits = major_in(name);
    unsigned major = major_of_version(digits);
    const char *other = arena_printf(plan->arena, "%.*s%u%s", (int)(digits - name), name,
                                     major_is_too_new(plan, major) ? major - 1 : major + 1, digits + 2);
    return names_wrong_major(plan, other) ? NULL : other;
}

const char *extras_for_other_major(struct plan *plan, const struct member *member)
{
    struct strings extras = {0};
    bool differs = false;
    for (char *rest = arena_strdup(plan->arena, member->extras), *extra; (extra = strsep(&rest, ","));) {
        bool is_wrong = names_wrong_major(plan, extra);
        const char *other = is_wrong ? with_other_major(plan, extra) : extra;
        if (is_wrong && (!other || !member->planned || !offers_extra(plan, member->planned, other)))
            continue;
        differs |= is_wrong;
        strings_add(plan->arena, &extras, other);
    }
    return differs ? xjoin(plan->arena, &extras, ",") : NULL;
}

bool switch_extras(struct plan *plan)
{
    bool switched = false;
    FOR_MEMBERS (plan, member) {
        const char *other = member->extras_inferred && !member->held && !plan->declared.count
                                ? extras_for_other_major(plan, member)
                                : NULL;
        if (!other)
            continue;
        xstrings_addf(plan->arena, &plan->notes,
                      "%s[%s] is used in place of %s[%s], which is for the wrong CUDA release", member->name, other,
                      member->name, member->extras);
        member->extras = other;
        switched = member->released = true;
    }
    return switched;
}

static bool lacks_compiler(const struct results *results, const char *package)
{
    for (size_t i = 0; i < results->unread_count; i++)
        if (same_string(results->unread[i].path, package))
            return true;
    return false;
}

/* The name that would replace the member's, or NULL. A name that a file of the user's gives is not changed. */
static const char *better_name(struct plan *plan, const struct member *member)
{
    bool may_go = member->wanted && member->installed && !member->held && !member->from_url && member->project->name &&
                  !is_nvidias(member) && !plan->declared.count && !plan->files.count;
    return may_go && names_wrong_major(plan, member->name) ? with_other_major(plan, member->name) : NULL;
}

bool needs_other_name(struct plan *plan, const struct results *judged)
{
    FOR_MEMBERS (plan, member)
        if (better_name(plan, member) && lacks_compiler(judged, member->name))
            return true;
    return false;
}

bool switch_names(struct plan *plan)
{
    bool switched = false;
    FOR_MEMBERS (plan, member) {
        const char *name = better_name(plan, member);
        if (!name)
            continue;
        struct member *twin = member_named(plan, name);
        twin->replaces = member;
        twin->extras = twin->extras ? twin->extras : member->extras;
        twin->had_code |= member->had_code;
        switched = twin->wanted = twin->released = member->is_leftover = true;
        member->wanted = false;
        member->fault = member->fault ? member->fault : "it is for the wrong CUDA release";
    }
    return switched;
}

bool add_toolkit_extras(struct plan *plan)
{
    bool added = false;
    FOR_MEMBERS (plan, member) {
        const char *extra = member->replaces && member->planned ? member->project->toolkit_extra : NULL;
        if (!extra || member->extras || !lacks_compiler(&plan->judged, member->name))
            continue;
        member->extras = extra;
        if (offers_extra(plan, member->planned, extra))
            added = true;
        else
            xstrings_addf(plan->arena, &plan->notes,
                          "%s needs the toolkit of CUDA %u, which this plan does not install", member->name,
                          major_of_version(major_in(member->name)));
    }
    return added;
}

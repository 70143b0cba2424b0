/* Asks the user's installer for a consistent set of releases, within the bounds that the searches have found. */
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/fix/plan.h"

/* "" if the member has no bounds. */
static const char *bounds_of(struct arena *arena, const struct member *member)
{
    if (member->held && member->installed && release_is_valid(version_of(member->installed)))
        return arena_printf(arena, "==%s", version_of(member->installed));
    if (member->pin)
        return member->pin;
    return member->excluded.count ? arena_printf(arena, "!=%s", xjoin(arena, &member->excluded, ",!=")) : "";
}

/* The resolver is not given a held package, which no index may have, nor a tainted one until that must change. */
static bool is_withheld(const struct member *member)
{
    return member->held || (member->tainted && !member->released);
}

static void add_member(struct arena *arena, const struct member *member, struct strings *lines)
{
    if (member->extras)
        xstrings_addf(arena, lines, "%s[%s]", member->name, member->extras);
    else
        strings_add(arena, lines, member->name);
}

/* What a withheld package needs must stay installed. Only a held one's bounds bind: a tainted one is released if the
 * plan would leave it stranded. */
static void add_needs(struct plan *plan, const struct member *member, struct download_request *request)
{
    struct arena *arena = plan->arena;
    FOR_NEEDS (member->installed, need) {
        const struct requirement *line = &need->requirement;
        if (!need_is_met(need, need->member->installed) || !need_applies(plan, member, need))
            continue;
        if (!is_withheld(need->member))
            xstrings_addf(arena, &request->requirements, "%s%s", line->name, line->extras);
        if (member->held && !member->is_project && !need->member->held && *line->bounds)
            xstrings_addf(arena, &request->constraints, "%s%s", line->name, line->bounds);
    }
}

/* Both resolvers favour what comes first, so the packages that must change get their best releases. */
static struct download_request request_of(struct plan *plan)
{
    struct arena *arena = plan->arena;
    struct download_request request = {.with_dependencies = true, .into_empty = plan->into_empty};
    mark_wanted(plan);
    for (int bounded = 1; bounded >= 0; bounded--) {
        FOR_MEMBERS (plan, member) {
            const char *bounds = bounds_of(arena, member);
            if ((*bounds != '\0') != bounded)
                continue;
            if (bounded)
                xstrings_addf(arena, &request.constraints, "%s%s", member->name, bounds);
            if (is_withheld(member) && member->installed && member->needed)
                add_needs(plan, member, &request);
            else if (!is_withheld(member) && (member->wanted || (member->tainted && member->answer)) &&
                     (member->installed || member->replaces || bounded))
                add_member(arena, member, &request.requirements);
        }
    }
    for (size_t i = 0; i < plan->lines.requirements.count; i++)
        strings_add(arena, &request.requirements, plan->lines.requirements.items[i]);
    for (size_t i = 0; i < plan->lines.constraints.count; i++)
        strings_add(arena, &request.constraints, plan->lines.constraints.items[i]);
    return request;
}

/* The newest release of a package that is too old may need newer releases of others, where an earlier one does not. So
 * if all changes are upgrades, the packages that work are held first. Returns whether there are any. */
static bool hold_working(struct plan *plan, bool only_with_code, struct download_request *request)
{
    struct arena *arena = plan->arena;
    bool holds = false;
    FOR_MEMBERS (plan, member) {
        const char *installed = version_of(member->installed);
        if (!installed || !release_is_valid(installed) || member->held)
            continue;
        if (member->fault && (!member->answer || release_compare(version_of(member->answer), installed) < 0))
            return false;
        bool works = !member->fault && (member->had_code || !only_with_code) && !is_nvidias(member) &&
                     !*bounds_of(arena, member);
        if (member->fault || works)
            xstrings_addf(arena, &request->constraints, "%s%s%s", member->name,
                          works ? "==" : ">=", public_version(arena, installed));
        holds |= works;
    }
    return holds && !plan->torch_listed;
}

static struct trouble take_resolution(struct plan *plan, const struct resolved_list *resolution)
{
    FOR_MEMBERS (plan, member)
        member->planned = member->again ? member->again : member->installed;
    for (size_t i = 0; i < resolution->count; i++) {
        const struct resolved_release *release = &resolution->items[i];
        struct member *member = member_named(plan, release->name);
        if (member->held && same_release(version_of(member->installed), release->published.version))
            continue;
        member->planned = build_of(plan, member, release->published);
        member->removed = false;
        if (release->url) {
            member->planned->wheel.requirement = arena_printf(plan->arena, "%s @ %s", member->name, release->url);
            member->held = "it is required by its URL";
        }
        if (!bounds_allow(bounds_of(plan->arena, member), release->published.version))
            return (struct trouble){TROUBLE_CONFLICT,
                                    .message = arena_printf(plan->arena, "the installer's own settings force %s %s",
                                                            member->name, release->published.version)};
    }
    return (struct trouble){0};
}

struct trouble plan_resolve(struct plan *plan)
{
    enum {
        HOLD_ALL,
        HOLD_CODE,
        HOLD_NOTHING,
    };
    struct resolved_list resolution = {0};
    struct trouble trouble = {.kind = TROUBLE_CONFLICT};
    for (int attempt = HOLD_ALL; attempt <= HOLD_NOTHING && trouble.kind == TROUBLE_CONFLICT; attempt++) {
        struct download_request request = request_of(plan);
        if (attempt == HOLD_NOTHING || hold_working(plan, attempt == HOLD_CODE, &request))
            trouble = downloader_resolve(&plan->downloader, &request, &resolution);
    }
    return trouble.kind ? trouble : take_resolution(plan, &resolution);
}

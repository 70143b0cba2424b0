/* The list of members, and the graph of their requirements. */
#include "advice/build_setting.h"
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/common/pieces.h"
#include "kimgshim/fix/plan.h"

/* The list is in the order of the names. */
struct member *member_named(struct plan *plan, const char *name)
{
    struct member **place = &plan->members;
    while (*place && strcmp((*place)->name, name) < 0)
        place = &(*place)->next;
    if (*place && same_string((*place)->name, name))
        return *place;
    struct member member = {arena_strdup(plan->arena, name), project_of(&(struct library){.package = name}), *place,
                            .own_index = downloader_source(&plan->downloader, name)};
    return *place = arena_copy(plan->arena, &member, 1, sizeof member);
}

struct build *build_of(struct plan *plan, struct member *member, struct published_release release)
{
    struct build *build = member->builds;
    while (build && !same_release(version_of(build), release.version))
        build = build->next;
    if (!build) {
        /* pip lists the usual index's builds beside a variant's, and only the label tells them apart. */
        const char *index =
            strchr(release.version, '+') ? downloader_source(&plan->downloader, member->name) : member->own_index;
        build = arena_alloc(plan->arena, 1, sizeof *build);
        *build = (struct build){{member->name, .published = release}, index, .next = member->builds};
        member->builds = build;
    }
    build->wheel.published.hashes = release.hashes ? release.hashes : build->wheel.published.hashes;
    return build;
}

/* The name and the marker are all that is used of a requirement with a URL. */
void build_list_needs(struct plan *plan, struct build *build)
{
    build->needs = NULL;
    build->need_count = 0;
    for (size_t i = 0; i < build->wheel.requirements.count; i++) {
        const char *line = build->wheel.requirements.items[i], *marker = strchrnul(line, ';');
        struct requirement requirement;
        if (requirement_parse(plan->arena, arena_printf(plan->arena, "%.*s%s", (int)strcspn(line, "@;"), line, marker),
                              &requirement))
            ARENA_APPEND(plan->arena, build->needs, build->need_count,
                         (struct need){member_named(plan, requirement.name), requirement});
    }
}

bool need_applies(const struct plan *plan, const struct member *owner, const struct need *need)
{
    const json_t *variables = plan->downloader.python.markers;
    bool applies = marker_holds(need->requirement.marker, variables, "");
    for (size_t i = 0; i < owner->needed_extras.count && !applies; i++)
        applies = marker_holds(need->requirement.marker, variables, owner->needed_extras.items[i]);
    return applies;
}

bool need_is_met(const struct need *need, const struct build *build)
{
    return build && (!release_is_valid(version_of(build)) || bounds_allow(need->requirement.bounds, version_of(build)));
}

/* NOLINTNEXTLINE(misc-no-recursion): it recurses only when a member gains a mark or an extra */
void mark_needed(struct plan *plan, struct member *member, const char *extras)
{
    bool gains = !member->needed;
    member->needed = true;
    for (struct piece rest = piece_of(extras ? extras : ""), piece; piece_next(&rest, ",", &piece);) {
        const char *extra = arena_strndup(plan->arena, piece.start, piece.length);
        if (!strings_contain(&member->needed_extras, extra))
            gains = strings_add(plan->arena, &member->needed_extras, extra);
    }
    if (!gains || !member->planned)
        return;
    FOR_NEEDS (member->planned, need)
        if (need_applies(plan, member, need))
            mark_needed(plan, need->member, need->requirement.extras);
}

void mark_requirements(struct plan *plan, const struct member *member)
{
    const char *extras = member->extras ? member->extras : "";
    FOR_NEEDS (member->planned, need)
        if (need->member != member && marker_holds(need->requirement.marker, plan->downloader.python.markers, extras))
            mark_needed(plan, need->member, need->requirement.extras);
}

void clear_needed(struct plan *plan)
{
    FOR_MEMBERS (plan, member) {
        member->needed = false;
        member->needed_extras = (struct strings){0};
    }
}

void mark_wanted(struct plan *plan)
{
    clear_needed(plan);
    FOR_MEMBERS (plan, member)
        if (member->wanted)
            mark_needed(plan, member, member->extras);
}

void want_line(struct plan *plan, const struct requirement *line)
{
    struct member *member = member_named(plan, line->name);
    member->wanted = member->released = true;
    if (*line->extras)
        member->extras = arena_printf(plan->arena, "%s%s%.*s", member->extras ? member->extras : "",
                                      member->extras ? "," : "", (int)strlen(line->extras) - 2, line->extras + 1);
}

bool is_nvidias(const struct member *member)
{
    return starts_with(member->name, "nvidia-") || same_string(member->name, "cuda-toolkit");
}

bool is_companion(const struct member *member)
{
    return member->project->torch_wheel && !member->project->is_pytorch;
}

const char *pin_of(struct plan *plan, const struct member *member, const struct build *build)
{
    const char *bound = exact_bound(plan->arena, version_of(build), version_of(member->installed));
    for (const struct build *other = member->builds; other && !starts_with(bound, "==="); other = other->next)
        bound = exact_bound(plan->arena, version_of(build), version_of(other));
    const char *by_url =
        build->wheel.requirement && strstr(build->wheel.requirement, " @ ") ? build->wheel.requirement : NULL;
    return by_url ? by_url : arena_printf(plan->arena, "%s%s", member->name, bound);
}

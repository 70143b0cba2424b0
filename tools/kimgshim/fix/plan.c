/* The rounds of a plan: resolve, read the wheels that would change, and bound the first package that fails. */
#include "kimgshim/fix/plan.h"
#include "advice/advice.h"
#include "base/util.h"
#include "kimgshim/check/output/text.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"

/* Wheels are read in this order, so that the large ones are not fetched for a plan that a small one overturns. */
enum stage {
    STAGE_KNOWN = 0, /* nothing is read */
    STAGE_WANTED,
    STAGE_TORCH,
    STAGE_REST,
};

enum {
    MOST_ROUNDS = 200 /* each round adds a bound, so only settings that ignore bounds come near this */
};

static enum stage stage_of(const struct member *member)
{
    if (member->project->torch_wheel)
        return STAGE_TORCH;
    bool comes_with_torch = is_nvidias(member) || torch_installs(member->name);
    return (member->wanted || member->had_code) && !comes_with_torch ? STAGE_WANTED : STAGE_REST;
}

static bool awaits_reading(const struct member *member, enum stage stage)
{
    return member_changes(member) && !member->planned->wheel.read && !member->planned->error &&
           stage_of(member) == stage;
}

/* A build that the catalog expects to fail is not downloaded before a search has looked for a better one. */
static struct member *first_doubted(const struct plan *plan, enum stage stage)
{
    FOR_MEMBERS (plan, member)
        if (awaits_reading(member, stage) && !member->held && !member->searches && !member->pin &&
            release_is_doubted(&plan->gpus, &plan->downloader.python, member->name, version_of(member->planned)))
            return member;
    return NULL;
}

/* pip takes a second to start, so it fetches a stage's wheels together. Any trouble shows again for one wheel. */
static void read_stage(struct plan *plan, enum stage stage)
{
    struct download_request together = {0};
    FOR_MEMBERS (plan, member) {
        if (plan->downloader.python.uv || !awaits_reading(member, stage))
            continue;
        recall_build(plan, member->planned);
        if (!member->planned->wheel.read &&
            !downloader_kept_file(&plan->downloader, member->name, version_of(member->planned)))
            strings_add(plan->arena, &together.requirements, pin_of(plan, member, member->planned));
    }
    struct trouble trouble =
        together.requirements.count > 1 ? downloader_fetch(&plan->downloader, &together) : (struct trouble){0};
    plan->error = trouble.kind >= TROUBLE_UNREACHABLE ? trouble.message : NULL;
    FOR_MEMBERS (plan, member)
        if (awaits_reading(member, stage) && !plan->error)
            read_build(plan, member->planned, false);
}

/* Before the last stage, a package that stays may yet prove to be needless. A companion follows PyTorch. */
static bool needs_action(const struct plan *plan, const struct member *member, enum stage stage)
{
    if (!member->causes || member->held || member->removed)
        return false;
    if (is_companion(member) && (stage < STAGE_TORCH || (plan->torch->causes && !plan->torch->held)))
        return false;
    return stage == STAGE_REST || member->wanted || member_changes(member);
}

/* A failing package that no other failing one requires comes first, because its release decides theirs. */
static struct member *choose_failing(struct plan *plan, enum stage stage)
{
    clear_needed(plan);
    FOR_MEMBERS (plan, member)
        if (needs_action(plan, member, stage))
            mark_requirements(plan, member);
    struct member *best = NULL;
    FOR_MEMBERS (plan, member)
        if (needs_action(plan, member, stage) &&
            (!best || 2 * member->needed + is_nvidias(member) < 2 * best->needed + is_nvidias(best)))
            best = member;
    return best;
}

/* Keeps the first reason. One that is about another build than the installed names that build. */
static void note_fault(struct plan *plan, struct member *member)
{
    if (member->fault)
        return;
    member->fault = failure_text(plan, member);
    if (member->planned != member->installed)
        member->fault =
            arena_printf(plan->arena, "%s will not do, since %s", version_of(member->planned), member->fault);
}

static void judge_round(struct plan *plan)
{
    plan_judge(plan, &plan->gpus);
    bool any_fails = false;
    FOR_MEMBERS (plan, member) {
        member->had_code |= member->has_code;
        any_fails |= member->failure != NULL;
        member->fails_installed |= member->failure && member->planned == member->installed;
        if (member->causes && (member->planned == member->installed || !member->installed))
            note_fault(plan, member);
    }
    if (any_fails && !plan->driver_note) {
        judge_newer_driver(plan);
        if (plan->driver_would_do)
            print_error_line("note: %s", plan->driver_note);
    }
}

/* Returns the member to bound next. If there is none, sets `again` if the plan must still be resolved once more. */
static struct member *examine(struct plan *plan, bool *again)
{
    FOR_MEMBERS (plan, member)
        member->removed = member->is_leftover && !member_changes(member);
    for (enum stage stage = STAGE_KNOWN; stage <= STAGE_REST; stage++) {
        struct member *next = first_doubted(plan, stage);
        if (next)
            return next;
        read_stage(plan, stage);
        judge_round(plan);
        *again = !plan->error &&
                 (stage == STAGE_WANTED ? torch_match_companions(plan) : stage == STAGE_REST && plan_removals(plan));
        if (plan->error || *again)
            return NULL;
        if ((next = choose_failing(plan, stage)))
            return next;
    }
    return NULL;
}

/* A tainted dependant is released if it stands in the way of the answer. */
static void release_dependants(struct plan *plan, struct member *member)
{
    member->released = true;
    FOR_MEMBERS (plan, other) {
        if (!other->tainted || !other->planned)
            continue;
        FOR_NEEDS (other->planned, need)
            other->released |= need->member == member && !need_is_met(need, member->answer);
    }
}

static void bound(struct plan *plan, struct member *member)
{
    if (plan_prefers_driver(plan) || switch_extras(plan) || switch_names(plan))
        return;
    bool is_damaged = !(member->causes & ~(CAUSE_BIT(UNKNOWN) | CAUSE_BIT(BAD_IMAGE)));
    if (is_damaged && member->planned == member->installed && !member->from_url) {
        member->again = build_of(plan, member, member->installed->wheel.published);
        return;
    }
    note_fault(plan, member);
    bool steered = member == plan->torch && !member->searches && torch_try_next(plan, false);
    if (!steered && !plan->error && !bound_releases(plan, member) && !plan->error && !member->on_trial)
        plan_block(plan, member, NULL);
    release_dependants(plan, member);
}

/* Gives up the packages that were wanted only while a release of theirs fits. Returns whether there were any. */
static bool end_trials(struct plan *plan)
{
    bool any = false;
    FOR_MEMBERS (plan, member) {
        if (!member->on_trial)
            continue;
        any = member->given_up = true;
        member->wanted = member->on_trial = false;
    }
    return any;
}

/* `blamed` was bounded last, and is NULL before that. */
static void resolve(struct plan *plan, struct member *blamed)
{
    const char *conflict = NULL;
    for (;;) {
        print_error_line("resolving");
        struct trouble trouble = plan_resolve(plan);
        if (trouble.kind != TROUBLE_CONFLICT || !blamed) {
            plan->error = trouble.message;
            return;
        }
        conflict = conflict ? conflict : trouble.message;
        if (end_trials(plan))
            continue;
        if (plan->torch->answer && !plan->torch->searches && torch_try_next(plan, true)) {
            release_dependants(plan, plan->torch);
        } else if (!blamed->answer && blamed->searches == 1 && !blamed->pin) {
            bound_releases(plan, blamed);
        } else {
            plan_block(plan, blamed, conflict);
            return;
        }
    }
}

static struct member *first_at_fault(const struct plan *plan)
{
    struct member *member = plan->members;
    while (member && !member->fault)
        member = member->next;
    return member;
}

void plan_make(struct plan *plan)
{
    struct member *blamed = first_at_fault(plan);
    bool again = plan->lines.requirements.count || blamed;
    for (size_t round = 0; !plan->error && !plan->blocked; round++) {
        if (round == MOST_ROUNDS)
            plan->error =
                "the installer does not keep to the bounds that it is given; look for overrides in its settings";
        else if (again)
            resolve(plan, blamed);
        if (plan->error || plan->blocked)
            return;
        again = false;
        struct member *next = examine(plan, &again);
        if (!next && !again)
            break;
        if (next)
            bound(plan, next);
        blamed = next ? next : blamed ? blamed : first_at_fault(plan);
        again = true;
    }
    if (plan->error || plan->blocked)
        return;
    plan_report_held(plan);
    FOR_MEMBERS (plan, member)
        if (member->unread && member_changes(member))
            xstrings_addf(plan->arena, &plan->notes,
                          "%s has %zu newer %s not read; after kimgshim find --all, a plan knows of each", member->name,
                          member->unread, plural(member->unread, "release that was", "releases that were"));
}

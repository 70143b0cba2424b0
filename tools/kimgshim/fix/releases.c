/* Searches the releases of one failing package, as `find` does, and turns the result into bounds for the resolver. */
#include "base/util.h"
#include "catalog/exceptions.h"
#include "host/components.h"
#include "kimgshim/check/judge/compiler_verdict.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/fix/plan.h"

struct build_list list_builds(struct plan *plan, struct member *member, const char *index)
{
    struct downloader *downloader = &plan->downloader;
    const char *source = downloader_source(downloader, member->name);
    struct release_list releases;
    struct build_list builds = {0};
    downloader_set_source(downloader, member->name, index);
    bool takes_early =
        member->installed && release_is_early(version_of(member->installed)) && !member->project->torch_wheel;
    struct trouble trouble = downloader_list(
        downloader, &(struct requirement){member->name, "", takes_early ? ">=0a0" : "", NULL}, &releases);
    for (size_t i = 0; !trouble.kind && i < releases.count; i++)
        ARENA_APPEND(plan->arena, builds.items, builds.count, build_of(plan, member, releases.items[i]));
    downloader_set_source(downloader, member->name, source);
    plan->error = trouble.kind >= TROUBLE_CONFLICT ? trouble.message : plan->error;
    return builds;
}

void recall_build(struct plan *plan, struct build *build)
{
    if (build->wheel.read)
        return;
    wheel_recall(&plan->downloader, &build->wheel);
    build_list_needs(plan, build);
}

void read_build(struct plan *plan, struct build *build, bool must_fetch)
{
    struct downloader *downloader = &plan->downloader;
    struct wheel *wheel = &build->wheel;
    struct member *member = member_named(plan, wheel->name);
    const char *source = downloader_source(downloader, wheel->name);
    downloader_set_source(downloader, wheel->name, build->index);
    wheel->requirement = pin_of(plan, member, build);
    struct release_list same = {0};
    struct requirement exact;
    /* uv's resolution has no hashes, and a wheel is remembered by its hash. */
    if (downloader->python.uv && !wheel->published.hashes &&
        requirement_parse(plan->arena, wheel->requirement, &exact) && !downloader_list(downloader, &exact, &same).kind)
        wheel->published.hashes = same.items[0].hashes;
    recall_build(plan, build);
    if (!build->fetched && (must_fetch || !wheel->read)) {
        struct trouble trouble = wheel_read(downloader, wheel);
        build_list_needs(plan, build);
        build->fetched = !trouble.kind;
        build->error = trouble.message;
        build->unreadable = trouble.kind >= TROUBLE_CONFLICT;
        plan->error = trouble.kind >= TROUBLE_UNREACHABLE ? trouble.message : plan->error;
    }
    downloader_set_source(downloader, wheel->name, source);
}

/* A release, as it would fare in the planned environment. */
struct option_state {
    struct build *build;
    enum release_state state;
    bool predates_gpu;
};

static void judge_option(struct plan *plan, struct member *member, struct option_state *option)
{
    struct build *planned = member->planned, *build = option->build;
    bool is_installed = same_release(version_of(build), version_of(member->installed)) && !member->again;
    if (!is_installed && !build->wheel.read && !build->error)
        return;
    member->planned = is_installed ? member->installed : build;
    plan_judge(plan, &plan->gpus);
    option->state = member->causes     ? state_of_failure(member->causes)
                    : member->has_code ? RELEASE_COVERS
                                       : RELEASE_FAILS;
    for (size_t i = 0; option->state == RELEASE_COVERS && i < plan->judged.record_count; i++) {
        const struct record *record = &plan->judged.records[i]; /* `check` only warns of a compiler that is too new */
        for (size_t gpu = 0; is_nvidias(member) && same_package(member->name, record->library.package) &&
                             gpu < plan->gpus.machine.device_count;
             gpu++)
            if (record->reasons[gpu] == REASON_COMPILER)
                option->state = state_of_failure(1U << judge_compiler(&record->compilers[gpu], &plan->gpus, gpu));
    }
    option->predates_gpu = member->causes == CAUSE_BIT(GPU_TOO_NEW);
    member->planned = planned;
}

static bool lines_allow(const struct plan *plan, const struct strings *lines, const struct member *member,
                        const struct build *build)
{
    struct arena temporary = {0};
    bool allowed = true;
    for (size_t i = 0; i < lines->count && allowed; i++) {
        struct requirement line;
        allowed = !requirement_parse(&temporary, lines->items[i], &line) || !same_string(line.name, member->name) ||
                  !marker_holds(line.marker, plan->downloader.python.markers, "") ||
                  bounds_allow(line.bounds, version_of(build));
    }
    arena_free(&temporary);
    return allowed;
}

/* The user's files and the held packages always bind. The other packages bind only a `narrow` search. */
static bool is_allowed(const struct plan *plan, const struct member *member, const struct build *build, bool narrow)
{
    FOR_MEMBERS (plan, other) {
        if (!other->planned || !other->needed || other->is_project || !(narrow || other->held))
            continue;
        FOR_NEEDS (other->planned, need)
            if (need->member == member && need_applies(plan, other, need) && !need_is_met(need, build))
                return false;
    }
    return lines_allow(plan, &plan->lines.requirements, member, build) &&
           lines_allow(plan, &plan->lines.constraints, member, build);
}

static void exclude(struct plan *plan, struct member *member, const struct build *build)
{
    if (!strings_contain(&member->excluded, version_of(build)))
        strings_add(plan->arena, &member->excluded, version_of(build));
}

/* As `find` does, this assumes that the unread releases newer than the answer fail. So it does for those older than one
 * that predates the GPU. */
static void take_result(struct plan *plan, struct member *member, const struct option_state *options, size_t count)
{
    member->answer = NULL;
    member->unread = 0;
    bool past_run = false;
    for (size_t i = 0; i < count; i++) {
        enum release_state state = options[i].state;
        if (state == RELEASE_COVERS && !member->answer)
            member->answer = options[i].build;
        past_run |= options[i].predates_gpu;
        member->unread += state == RELEASE_UNREAD && !member->answer;
        if (state == RELEASE_UNREAD ? !member->answer || past_run : state != RELEASE_COVERS)
            exclude(plan, member, options[i].build);
    }
}

static void search(struct plan *plan, struct member *member, bool narrow)
{
    struct option_state *options = NULL;
    size_t count = 0;
    for (size_t i = 0; i < member->releases.count; i++) {
        struct option_state option = {.build = member->releases.items[i]};
        if (!is_allowed(plan, member, option.build, narrow))
            continue;
        recall_build(plan, option.build);
        judge_option(plan, member, &option);
        ARENA_APPEND(plan->arena, options, count, option);
    }
    enum release_state *states = arena_alloc(plan->arena, count + 1, sizeof *states);
    bool *doubted = arena_alloc(plan->arena, count + 1, sizeof *doubted);
    for (size_t i = 0; i < count; i++)
        doubted[i] =
            release_is_doubted(&plan->gpus, &plan->downloader.python, member->name, version_of(options[i].build));
    while (count && !plan->error) {
        for (size_t i = 0; i < count; i++)
            states[i] = options[i].state;
        size_t next = choose_with_doubts(plan->arena, states, doubted, count, false);
        if (next == count)
            break;
        struct build *build = options[next].build;
        read_build(plan, build, false);
        judge_option(plan, member, &options[next]);
        if (!plan->error)
            print_error_line("%s %s: %s", member->name, version_of(build),
                             options[next].state == RELEASE_COVERS ? "runs"
                             : build->error                        ? build->error
                             : member->failure                     ? failure_text(plan, member)
                                                                   : "will not do");
    }
    take_result(plan, member, options, count);
}

/* Each of NVIDIA's wheels, like CuPy's, has a name of its own for each major release of CUDA, so no release of it can
 * serve a GPU or a driver that this major release does not. */
static bool is_for_wrong_major(const struct plan *plan, const struct member *member)
{
    const struct record *record = member->failure;
    if (!is_part_of_cuda(member) || !record)
        return false;
    unsigned major = (record->summary ? module_toolkit(&record->images) : record->compiler.toolkit) / 10;
    return (is_nvidias(member) && major_is_too_new(plan, major)) || names_wrong_major(plan, member->name);
}

/* The first search keeps to what the package's dependants allow, which is the smallest change. If that has no answer,
 * the resolver may still do without the package, which costs no download. */
bool bound_releases(struct plan *plan, struct member *member)
{
    bool hopeless = is_for_wrong_major(plan, member), fails = member->causes != 0;
    bool narrow = !member->searches++ && !hopeless;
    member->pin = NULL;
    member->answer = NULL;
    if (fails)
        exclude(plan, member, member->planned);
    if (!hopeless && !member->releases.count)
        member->releases = list_builds(plan, member, downloader_source(&plan->downloader, member->name));
    mark_wanted(plan);
    if (narrow)
        search(plan, member, true);
    bool exhausted = !narrow || (!member->answer && member->wanted);
    if (exhausted && !hopeless)
        search(plan, member, false);
    if (!member->answer && exhausted)
        member->pin = "<0";
    /* "!=1.0" would also exclude 1.0+cu126, and a resolver takes a pre-release only if a bound names one. */
    for (size_t i = 0; member->answer && i < member->excluded.count; i++)
        if (release_is_early(version_of(member->answer)) ||
            !bounds_allow(arena_printf(plan->arena, "!=%s", member->excluded.items[i]), version_of(member->answer)))
            member->pin = pin_of(plan, member, member->answer) + strlen(member->name);
    plan_judge(plan, &plan->gpus);
    return member->answer || !member->wanted;
}

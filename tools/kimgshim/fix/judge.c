/* Judges the planned environment as `check` would, from the summaries of the files that stay and of the new wheels. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/exceptions.h"
#include "host/components.h"
#include "kimgshim/check/judge/advise.h"
#include "kimgshim/check/judge/compiler_verdict.h"
#include "kimgshim/fix/plan.h"

static struct member *planned_named(const struct plan *plan, const char *package)
{
    FOR_MEMBERS (plan, member)
        if (member->planned && same_package(member->name, package))
            return member;
    return NULL;
}

static void gather_files(struct plan *plan, struct results *results)
{
    wheel_add_files(&plan->others, results);
    for (size_t i = 0; i < plan->environment.installed_count; i++) {
        const struct member *member = planned_named(plan, plan->environment.installed[i].name);
        if (!member || (member->planned == member->installed && !member->removed))
            ARENA_APPEND(results->arena, results->installed, results->installed_count, plan->environment.installed[i]);
    }
    FOR_MEMBERS (plan, member) {
        if (!member->planned || member->removed)
            continue;
        size_t first = results->record_count;
        wheel_add_files(&member->planned->wheel, results);
        for (size_t i = first; member_changes(member) && i < results->record_count; i++)
            results->records[i].installed = true;
        if (member_changes(member) && member->planned->wheel.read)
            ARENA_APPEND(
                results->arena, results->installed, results->installed_count,
                (struct installed_package){member->name, version_of(member->planned),
                                           .path = arena_printf(results->arena, "site/%s.dist-info", member->name)});
    }
}

/* The member whose release decides this file, or NULL. Where a package depends on a compiler, that is the compiler's.
 */
static struct member *member_behind(const struct plan *plan, const struct record *record)
{
    const struct library *library = &(record->original ? record->original : record)->library;
    struct member *member = planned_named(plan, library->package);
    return member && (member_changes(member) || same_string(library->version, version_of(member->planned))) ? member
                                                                                                            : NULL;
}

/* PyTorch compiles some operators with NVRTC, so one that refuses the GPU is a reason for another variant. */
static bool stops_torch(const struct plan *plan, const struct record *record, size_t gpu)
{
    const char *torch = version_of(plan->torch->planned);
    return torch && record->reasons[gpu] == REASON_COMPILER && same_string(record->compiler.name, "NVRTC") &&
           record->library.package && starts_with(record->library.package, "nvidia") &&
           release_is_doubted(&plan->gpus, &plan->downloader.python, "torch", torch);
}

bool torch_lacks_compiler(const struct plan *plan, const struct results *results)
{
    for (size_t i = 0; i < results->record_count; i++)
        for (size_t gpu = 0; gpu < plan->gpus.machine.device_count; gpu++)
            if (stops_torch(plan, &results->records[i], gpu))
                return true;
    return false;
}

static unsigned toolkit_of(const struct results *results, const struct plan *plan, const struct member *member)
{
    const struct record *largest = NULL;
    for (const struct record *record = results->records; record && record < results->records + results->record_count;
         record++)
        if (record->summary && (!largest || record->bytes > largest->bytes) && member_behind(plan, record) == member)
            largest = record;
    return largest ? module_toolkit(&largest->images) : 0;
}

/* A release without device code loads anywhere, and would leave the program without its GPU. A companion refuses to
 * import beside a PyTorch for another major release of CUDA. */
static void judge_as_whole(struct plan *plan, struct member *member)
{
    bool must_have_code = (member->had_code && !is_nvidias(member)) ||
                          (member->project->torch_wheel && (member->searches || plan->torch_listed));
    bool is_new = member_changes(member) && member->planned->wheel.read;
    member->flaw = member->planned ? member->planned->error : NULL;
    if (is_new && must_have_code && !member->has_code)
        member->flaw = "it has no device code";
    else if (is_new && member->extras_inferred && member->extras &&
             !offers_extra(plan, member->planned, member->extras))
        member->flaw = arena_printf(plan->arena, "it has no extra [%s]", member->extras);
    member->causes |= member->flaw ? CAUSE_BIT(NONE) : 0;
    if (!is_companion(member) || !(member_changes(member) || member_changes(plan->torch)) || plan->torch->causes)
        return;
    unsigned own = toolkit_of(&plan->judged, plan, member), torch = toolkit_of(&plan->judged, plan, plan->torch);
    if (own && torch && own / 10 != torch / 10) {
        member->causes |= own > torch ? CAUSE_BIT(DRIVER_TOO_OLD) : CAUSE_BIT(GPU_TOO_NEW);
        member->flaw = "it is for another major release of CUDA than torch";
    }
}

void plan_judge(struct plan *plan, const struct hardware *gpus)
{
    arena_free(&plan->judged_arena);
    struct results *results = &plan->judged;
    *results = (struct results){&plan->judged_arena, .hardware = gpus};
    gather_files(plan, results);
    results_judge(results);
    FOR_MEMBERS (plan, member) {
        member->causes = 0;
        member->failure = NULL;
        member->has_code = false;
    }
    for (const struct record *record = results->records; record && record < results->records + results->record_count;
         record++) {
        struct member *owner = member_behind(plan, record);
        if (owner)
            owner->has_code |= record->summary || record->compiler.name;
        for (size_t gpu = 0; owner && gpu < gpus->machine.device_count; gpu++) {
            struct member *member = status_of(record->reasons[gpu]) >= STATUS_UNKNOWN ? owner
                                    : stops_torch(plan, record, gpu)                  ? plan->torch
                                                                                      : NULL;
            if (!member)
                continue;
            member->causes |= 1U << (record->verdicts    ? record->verdicts[gpu].cause
                                     : record->compilers ? judge_compiler(&record->compilers[gpu], gpus, gpu)
                                                         : CAUSE_UNKNOWN);
            if (!member->failure || record->bytes > member->failure->bytes) {
                member->failure = record;
                member->failure_gpu = gpu;
            }
        }
    }
    FOR_MEMBERS (plan, member)
        judge_as_whole(plan, member);
}

const char *record_failure_text(struct plan *plan, const struct record *record, size_t gpu)
{
    if (record->reasons[gpu] == REASON_UNREADABLE)
        return arena_printf(plan->arena, "%s cannot be read: %s", file_name_of(record->path), record->error);
    return arena_printf(plan->arena, "%s cannot %s %s (%s)", file_name_of(record->path),
                        record->verdicts ? "run on" : "compile for", plan->gpus.gpu_keys[gpu],
                        record_cause(&plan->gpus, record, gpu));
}

const char *failure_text(struct plan *plan, const struct member *member)
{
    if (member->failure)
        return record_failure_text(plan, member->failure, member->failure_gpu);
    return member->flaw ? member->flaw : "the catalog expects it to lack the GPU";
}

void add_unresolved(struct plan *plan, const char *name, const char *why, const struct record *record, size_t gpu)
{
    struct unresolved unresolved = {arena_strdup(plan->arena, name), .why = why};
    struct hardware gpus = plan->gpus;
    gpus.machine.no_plan = true;
    struct record copy = record ? *record : (struct record){0};
    if (record && !record->environment) /* it is in a wheel, whose paths are temporary */
        copy.library = (struct library){.path = record->path,
                                        .package = record->library.package,
                                        .version = record->library.version,
                                        .installer = plan->downloader.python.home.installer,
                                        .python = plan->downloader.python.home.python,
                                        .links_libtorch = record->library.links_libtorch,
                                        .downloaded = true};
    struct strings steps =
        record && !plan->driver_would_do ? explain_record(plan->arena, &gpus, &copy, gpu).fix : (struct strings){0};
    for (size_t i = 0; i < steps.count; i++)
        if (!strstr(steps.items[i], "kimgshim run"))
            strings_add(plan->arena, &unresolved.steps, steps.items[i]);
    ARENA_APPEND(plan->arena, plan->unresolved, plan->unresolved_count, unresolved);
}

void judge_newer_driver(struct plan *plan)
{
    struct hardware newest = plan->gpus;
    bool any_named = false;
    for (size_t gpu = 0; gpu < newest.machine.device_count; gpu++) {
        unsigned sm = newest.targets[gpu].sm, last = sm_last_cuda(sm);
        if (sm_is_jetson(sm)) /* its driver comes with its system */
            continue;
        any_named |= !driver_is_assumed(&newest, gpu);
        newest.drivers[gpu] = (struct driver){0};
        newest.targets[gpu].cuda = last ? last : driver_newest()->cuda;
        newest.driver_open_ended[gpu] = !last;
    }
    if (!any_named)
        return;
    plan_judge(plan, &newest);
    unsigned oldest = 0;
    bool passes = true;
    for (size_t gpu = 0; gpu < newest.machine.device_count; gpu++) {
        struct gpu_verdict verdict = gpu_verdict_of(&plan->judged, gpu);
        passes &= verdict.passes;
        if (verdict.oldest_driver > plan->gpus.targets[gpu].cuda && verdict.oldest_driver > oldest)
            oldest = verdict.oldest_driver;
    }
    const struct driver_release *release = passes && oldest ? driver_for_cuda(oldest) : NULL;
    plan->driver_would_do = passes && oldest;
    plan->driver_note =
        !plan->driver_would_do
            ? "a newer driver would not help"
            : arena_printf(plan->arena,
                           "update the driver to %s (CUDA %u.%u), and the packages that fail now will load as they are",
                           release ? arena_printf(plan->arena, "%u or later", release->branch) : "a newer one",
                           DOTTED(oldest));
    plan_judge(plan, &plan->gpus);
}

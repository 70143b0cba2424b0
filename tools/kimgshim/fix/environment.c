/* Finds what is installed, which of it the user wants, and what must keep its version. */
#include "advice/advice.h"
#include "base/files.h"
#include "base/util.h"
#include "catalog/exceptions.h"
#include "kimgshim/check/input/interpreter.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/download/packages.h"
#include "kimgshim/fix/plan.h"
#include "package/metadata.h"
#include "package/tree.h"

void environment_judge(struct plan *plan, struct results *listed, struct results *judged)
{
    struct arena *arena = plan->arena;
    struct input_request *request = arena_alloc(arena, 1, sizeof *request);
    *request = (struct input_request){.active_environment = true,
                                      .python_path = getenv_nonempty("PYTHONPATH"),
                                      .naming = NAME_NOTHING,
                                      .hardware = &plan->gpus};
    const char *python = plan->downloader.python.home.python;
    if (!interpreter_add_paths(arena, python, &request->paths))
        finish(EXIT_ERROR);
    for (size_t i = 0; i < request->paths.count; i++)
        strings_add(arena, &request->arguments, python);
    struct inputs inputs = {0};
    inputs_read(arena, request, &inputs);
    *listed = (struct results){arena, request, .hardware = &plan->gpus};
    results_list(listed, &inputs);
    *judged = *listed;
    judged->records = judged->linkers = NULL;
    judged->record_count = judged->linker_count = 0;
    wheel_add_files(&(struct wheel){.files = *listed}, judged);
    results_judge(judged);
}

static void read_origin(struct plan *plan, struct member *member)
{
    struct arena *arena = plan->arena;
    const struct python_environment *python = &plan->downloader.python;
    const char *installer = tree_read(&disk_tree, arena, member->path, "INSTALLER");
    const char *origin = tree_read(&disk_tree, arena, member->path, "direct_url.json");
    const char *site = real_path(arena, parent_of(arena, member->path));
    struct direct_url url = {0};
    if (origin)
        direct_url_read(arena, origin, strlen(origin), &url);
    bool by_pip = installer && starts_with(installer, "pip");
    member->by_uv = installer && starts_with(installer, "uv");
    member->marked = (by_pip || member->by_uv) && path_exists(path_in(arena, member->path, "REQUESTED"));
    plan->uv_marks_names |= member->by_uv && !member->marked;
    if (!strings_contain(&python->own_sites, site))
        member->held = arena_printf(arena, "it is outside this environment, in %s", site);
    else if (installer && !by_pip && !member->by_uv)
        member->held = arena_printf(arena, "%.*s installed it", (int)strcspn(installer, "\r\n"), installer);
    member->built_here = !member->held && (url.source || ends_with(member->path, ".egg-info"));
    member->from_url = origin;
    json_t *record = origin ? json_loads(origin, 0, NULL) : NULL;
    if (json_is_string(json_object_get(record, "url")))
        member->installed->wheel.requirement =
            arena_printf(arena, "%s @ %s", member->name, json_string_value(json_object_get(record, "url")));
    json_decref(record);
    const char *project = python->home.uv_project;
    member->is_project = project && url.editable && url.source &&
                         starts_with(path_in(arena, url.source, ""), path_in(arena, project, ""));
    for (size_t i = 0; i < plan->declared.count; i++)
        member->wanted |= same_string(plan->declared.items[i].name, member->name);
}

static void add_installed(struct plan *plan, const char *ending)
{
    const struct python_package *package = packages_list(plan->arena, &plan->downloader.python.sites, ending);
    for (; package; package = package->next) {
        struct member *member = member_named(plan, package->name);
        if (member->installed)
            continue;
        struct build *build = member->planned = member->installed = arena_alloc(plan->arena, 1, sizeof *build);
        build->wheel = (struct wheel){member->name,
                                      {.version = package->version},
                                      .read = true,
                                      .requirements = package_requirements(plan->arena, package)};
        build->index = member->own_index;
        member->path = package->path;
        build_list_needs(plan, build);
        read_origin(plan, member);
    }
}

static bool owns(const struct member *member, const struct record *record)
{
    return member->installed && same_package(member->name, record->library.package) &&
           same_string(version_of(member->installed), record->library.version);
}

/* One file with a publisher's wide build shows that the package is a download. A known project is replaced for its own
 * sake even if it came from a file, but the index may have an unrelated package with the name of an unknown one. A
 * vendor's PyTorch is not replaced for the sake of another package. */
static void inspect_code(struct plan *plan, struct member *member, const struct results *judged)
{
    bool has_code = false, prebuilt = false, fails = false;
    for (size_t i = 0; i < judged->record_count; i++) {
        const struct record *record = &judged->records[i];
        if (!record->summary || !owns(member, record))
            continue;
        struct finding finding = {
            .library = record->library, .module = record->images, .target = plan->gpus.targets[0]};
        has_code = true;
        prebuilt |= advice_context_of(&plan->gpus.machine, &finding).prebuilt;
        fails |= record_fails(judged, record);
        member->is_leftover |= record->removal && !(member->marked && record->unused);
    }
    member->removed = member->is_leftover;
    member->built_here |= has_code && !prebuilt && !member->held;
    const char *version = version_of(member->installed);
    if (member->held)
        return;
    if (member->built_here)
        member->held = "it was built here";
    else if (member->from_url && !(fails && member->project->name && !member->project->no_wheels))
        member->held = "it was installed from a file";
    else if (member == plan->torch && has_code && !fails && !torch_is_official(version))
        member->held = "it is a nightly build or a vendor's";
}

static void assign_files(struct plan *plan, const struct results *judged)
{
    const struct record *file;
    for (size_t i = 0; (file = results_file(&plan->environment, i)); i++) {
        struct member *member = plan->members;
        while (member && !owns(member, file))
            member = member->next;
        struct results *files = member ? &member->installed->wheel.files : &plan->others.files;
        if (i < plan->environment.record_count)
            ARENA_APPEND(plan->arena, files->records, files->record_count, *file);
        else
            ARENA_APPEND(plan->arena, files->linkers, files->linker_count, *file);
    }
    FOR_MEMBERS (plan, member)
        if (member->installed)
            inspect_code(plan, member, judged);
}

/* Marks what other installed packages require. */
static void mark_required(struct plan *plan)
{
    clear_needed(plan);
    FOR_MEMBERS (plan, member)
        if (member->installed && !member->removed)
            mark_requirements(plan, member);
}

/* A list from `pip freeze` names all of NVIDIA's wheels, so marks on all of them do not show what the user wants. */
static bool marks_are_from_freeze(const struct plan *plan)
{
    size_t required = 0, marked = 0;
    FOR_MEMBERS (plan, member) {
        required += member->installed && member->needed && is_nvidias(member);
        marked += member->marked && member->needed && is_nvidias(member);
    }
    return marked > 1 && marked == required;
}

static void choose_wanted(struct plan *plan)
{
    mark_required(plan);
    FOR_MEMBERS (plan, member)
        member->wanted |= member->installed && !member->needed && !is_part_of_cuda(member);
    /* The packages that nothing requires are the likeliest to have been named with an extra. */
    for (int required = 0; required < 2; required++) {
        FOR_MEMBERS (plan, member)
            if (member->installed && !is_nvidias(member) && !member->extras && (required || !member->needed))
                infer_extras(plan, member);
        mark_required(plan);
    }
    bool is_from_freeze = marks_are_from_freeze(plan);
    FOR_MEMBERS (plan, member) {
        if (!member->installed || member->removed)
            continue;
        bool follows_dependant = member->needed && is_part_of_cuda(member);
        member->wanted |= !member->needed || member->held || member->project->torch_wheel ||
                          ((member->marked || member->extras) && !follows_dependant) ||
                          (member->marked && !is_from_freeze);
        member->extras = member->wanted ? member->extras : NULL;
    }
    mark_wanted(plan);
    FOR_MEMBERS (plan, member) /* packages that only require each other */
        member->wanted |= member->installed && !member->removed && !member->needed;
    mark_wanted(plan);
}

/* The resolver would try to mend a requirement that was broken before, and change packages for no need of ours. */
static void find_conflicts(struct plan *plan)
{
    for (bool first = true, grew = true; grew; first = false) {
        grew = false;
        FOR_MEMBERS (plan, member) {
            if (!member->installed || member->removed || member->is_project)
                continue;
            FOR_NEEDS (member->installed, need) {
                bool met = need_is_met(need, need->member->installed);
                if ((met && !need->member->tainted) || (member->tainted && !first) || !need_applies(plan, member, need))
                    continue;
                grew = member->tainted = true;
                if (!met)
                    xstrings_addf(plan->arena, &plan->notes,
                                  "a conflict was there before: %s %s requires %s%s, and %s is installed", member->name,
                                  version_of(member->installed), need->member->name, need->requirement.bounds,
                                  need->member->installed ? version_of(need->member->installed) : "none");
            }
        }
    }
}

void environment_read(struct plan *plan, const struct results *judged)
{
    if (plan->downloader.python.home.uv_project)
        plan->declared = uv_lock_requirements(plan->arena, plan->downloader.python.home.uv_project);
    add_installed(plan, ".dist-info");
    add_installed(plan, ".egg-info");
    FOR_MEMBERS (plan, member)
        member->marked &= !member->by_uv || plan->uv_marks_names;
    assign_files(plan, judged);
    choose_wanted(plan);
    find_conflicts(plan);
}

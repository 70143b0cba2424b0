/* Advice to search the releases of Python packages. `kimgshim fix` plans for an environment. `kimgshim find` serves
 * where there is none that it can change, and where the library at fault is only an optional part. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"

/* `find` accepts a release in which a library seems to be meant for other GPUs only. --needs makes it reject such a
 * release, because it would otherwise name the installed one again. */
static void add_needed_library(struct text *out, const struct advice_context *context)
{
    const struct library *library = context->library;
    const struct image *image = context->verdict.image;
    bool may_be_deliberate = context->finding->cause == CAUSE_GPU_TOO_OLD || (image && image->suffix);
    if (!may_be_deliberate || !library->path || context->project->closed_source ||
        context->finding->origin != ORIGIN_LIBRARY)
        return;
    add_with_value(out, rest_runs(library) ? " --needs-all" : " --needs", file_name_of(library->path));
}

/* `requirement` may be NULL. */
static void add_command(struct step *step, const struct advice_context *context, const char *subcommand,
                        const char *requirement)
{
    const struct report *report = context->report;
    const char *command = context->library->premises.command;
    struct text *out = &step->command;
    step->library = context->library;
    step->needs = NEEDS_KIMGSHIM | NEEDS_CHANGE | (context->library->python ? NEEDS_INSTALLER : 0);
    text_add_shell_word(out, command ? command : "kimgshim");
    add_argument(out, "%s", subcommand);
    add_with_value(out, "", requirement);
    text_add(out, report->gpu_options ? report->gpu_options : "");
    for (size_t i = 0; !report->gpu_options && i < context->gpus.count; i++)
        text_addf(out, "%s%u.%u", i ? "," : " --gpu ", DOTTED(context->gpus.sms[i]));
    if (!report->gpu_options && report->driver.cuda)
        text_addf(out, " --driver %u.%u", DOTTED(report->driver.cuda));
    add_with_value(out, " --python", context->library->python);
    for (size_t i = 0; context->library->downloaded && i < report->requirement_files.count; i++)
        if (!requirement || report->files_name_indexes)
            add_with_value(out, requirement ? " --indexes-of" : " -r", report->requirement_files.items[i]);
    add_with_value(out, " --target", context->library->target);
}

bool can_plan(const struct advice_context *context)
{
    const struct library *library = context->library;
    if (context->finding->jit_seconds) /* a plan accepts PTX */
        return false;
    return library->python && installed_by_python(library) && !library->target && library->manager != MANAGER_PIXI &&
           (!library->downloaded || context->report->only_files) && !context->report->no_plan;
}

bool can_plan_new_name(const struct advice_context *context)
{
    const struct library *library = context->library;
    return can_plan(context) && !library->uv_project && !library->downloaded && !library->from_file;
}

static void add_purpose(struct text *words, const struct advice_context *context)
{
    text_add(words, context->gpus.count > 1 ? " with code for these GPUs" : " with code for this GPU");
    text_add(words, cause_is_in(context->finding->cause, OBSTACLE_CAUSES) ? " and driver" : "");
}

void advise_plan(struct fix_list *fixes, const struct advice_context *context, bool prepares)
{
    fixes->step.link = prepares ? LINK_FIRST : LINK_OR;
    text_add(&fixes->step.words, "get one plan for a matching set of packages");
    add_purpose(&fixes->step.words, context);
    add_command(&fixes->step, context, "fix", NULL);
    fixes->replaces_package = !prepares;
    fixes->prepares = prepares;
}

bool release_dropped_gpu(const struct advice_context *context)
{
    return context->finding->cause == CAUSE_GPU_TOO_OLD && context->sm < context->project->dropped_below &&
           context->sm >= context->project->oldest_dropped;
}

/* The two digits of CUDA's major release in a name such as cupy-cuda12x or nvidia-cudnn-cu12; or NULL. */
static char *major_in_name(char *name)
{
    for (char *at = name; (at = strstr(at, "-cu")); at++) {
        char *digits = at + strlen(starts_with(at, "-cuda") ? "-cuda" : "-cu");
        if (strspn(digits, DIGITS) == 2)
            return digits;
    }
    return NULL;
}

/* The major release nearest to `major` that has a toolkit for the GPU and the driver. */
static unsigned usable_major(const struct advice_context *context, unsigned major)
{
    unsigned first = context->first_toolkit / 10, last = context->last_toolkit / 10;
    return major < first ? first : last && major > last ? last : major;
}

/* A program loads NVIDIA's library by a name that includes the library's major version. */
static void add_bounds(struct text *requirement, const struct advice_context *context)
{
    unsigned major = major_of_version(context->library->version);
    if (!context->project->closed_source || !major)
        return;
    if (release_dropped_gpu(context) && major == major_of_version(context->project->dropped_in))
        text_addf(requirement, ">=%u,<%s", major, context->project->dropped_in);
    else
        text_addf(requirement, "==%u.*", major);
}

/* torchvision and torchaudio are not searched alone, because PyTorch's release decides theirs. A wheel that was
 * installed from a URL or built into a file is not searched: the index may have an unrelated package of that name. */
bool can_search_releases(const struct advice_context *context)
{
    const struct library *library = context->library;
    const struct project *project = context->project;
    if (!context->prebuilt || !from_python_package(library) || !is_in(*library->package, LOWER UPPER DIGITS) ||
        project->no_wheels || context->finding->origin == ORIGIN_RUN_TIME ||
        (library->from_file && !library->from_download && !project->name))
        return false;
    return !project->torch_wheel || ((project->is_pytorch || can_plan(context)) && !sm_is_jetson(context->sm));
}

static void add_search(struct fix_list *fixes, const struct advice_context *context, struct text *requirement)
{
    add_purpose(&fixes->step.words, context);
    add_bounds(requirement, context);
    add_command(&fixes->step, context, "find", text_str(requirement));
    add_needed_library(&fixes->step.command, context);
    fixes->searches = true;
}

bool advise_renamed(struct fix_list *fixes, const struct advice_context *context, unsigned usable)
{
    enum {
        OLDEST_IN_NAMES = 11
    };
    struct text name = {0};
    add_normalised_name(&name, context->library->package);
    char *digits = name.failed ? NULL : major_in_name(name.data);
    unsigned major = major_of_version(digits);
    bool renames = digits && usable != major && usable >= OLDEST_IN_NAMES && context->project->name;
    if (renames) {
        text_addf(&fixes->step.words, "uninstall %s, which is for CUDA %u, and find a release for CUDA %u", name.data,
                  major, usable);
        digits[0] = (char)('0' + usable / 10);
        digits[1] = (char)('0' + usable % 10);
        add_search(fixes, context, &name);
    }
    text_free_part(&fixes->step.words, &name);
    return renames;
}

void advise_find(struct fix_list *fixes, const struct advice_context *context)
{
    if (!can_search_releases(context) || fixes->replaces_package || fixes->none_published || fixes->searches)
        return;
    struct text name = {0};
    add_normalised_name(&name, context->library->package);
    char *digits = name.failed ? NULL : major_in_name(name.data);
    unsigned major = digits ? major_of_version(digits) : context->toolkit / 10, usable = usable_major(context, major);
    /* NVIDIA's library for another major release is of no use to the packages that load this one. */
    bool is_useless = context->project->closed_source && major && usable != major;
    /* The searches name only releases with device code, and an unknown package may have none. A plan still helps if
     * other loaded libraries cannot run, as CuPy's cannot when cuda-bindings starts CUDA for it. */
    bool others_may_fail = context->report->affected_count || context->report->scan_unfinished;
    bool lacks_code =
        is_runtime_alone(context->finding) && !context->project->name && !(others_may_fail && can_plan(context));
    bool may_be_private = context->library->from_file && !context->project->name;
    /* `check` passes a package that lacks only a part, so `fix` would do nothing. NVIDIA's need all their parts. */
    bool is_part = (rest_runs(context->library) && !context->project->closed_source) || is_gap_in_one_part(context);
    bool plans = can_plan(context) && !may_be_private && (!is_part || context->report->fails_check);
    bool plan_renames = plans && (context->project->by_extra || can_plan_new_name(context));
    bool renamed = !is_useless && !plan_renames && advise_renamed(fixes, context, usable);
    if (!renamed && !lacks_code && plans) {
        advise_plan(fixes, context, false);
    } else if (!renamed && !lacks_code && !is_useless && !context->report->no_plan) {
        text_addf(&fixes->step.words, "%sfind a release of %s",
                  may_be_private ? "if its wheel came from your package index, " : "", text_str(&name));
        add_search(fixes, context, &name);
    }
    text_free_part(&fixes->step.words, &name);
}

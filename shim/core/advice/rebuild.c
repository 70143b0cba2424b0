/* Advice to compile the code again, as a command wherever the way it was built is known. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "host/secrets.h"
#include "host/urls.h"

/* Whether the step must say which toolkits can build the code. It must if the toolkit that built the code cannot. If
 * that toolkit is not known, it must if some toolkit in common use cannot. */
static bool toolkit_matters(const struct advice_context *context)
{
    enum {
        OLDEST_IN_COMMON_USE = 118
    };
    if (context->toolkit && !context->prebuilt && gpu_arch_of(context->sm))
        return toolkit_must_change(context) || toolkit_cannot_target(context->library->cuda, context->sm);
    return context->last_toolkit || context->first_toolkit > OLDEST_IN_COMMON_USE || !gpu_arch_of(context->sm) ||
           toolkit_must_change(context);
}

/* An extension must be built with the major release of its PyTorch, unless an earlier step replaces that. */
struct toolkits toolkits_for_rebuild(const struct fix_list *fixes, const struct advice_context *context)
{
    struct toolkits able = {context->first_toolkit, context->last_toolkit};
    const struct library *library = context->library;
    if (!library->links_libtorch || !library->torch || context->project->is_pytorch || fixes->prepares)
        return able;
    struct toolkits both = {library->cuda / 10 * 10, last_toolkit_of_major(library->cuda)};
    if (able.first > both.first)
        both.first = able.first;
    if (!both.last || (able.last && able.last < both.last))
        both.last = able.last;
    return library->cuda && (!both.last || both.first <= both.last) ? both : able;
}

static void add_targets(struct text *out, const struct advice_context *context, struct toolkits toolkits)
{
    const struct arch_list *wanted = &context->wanted;
    text_add(out, wanted->count > 1 ? "for capabilities " : "for capability ");
    for (size_t i = 0; i < wanted->count; i++)
        text_addf(out, "%s%u.%u", i == 0 ? "" : i + 1 < wanted->count ? ", " : " and ", DOTTED(wanted->sms[i]));
    if (context->left_out)
        text_addf(out, " but not %u.%u", DOTTED(context->left_out));
    const struct premises *premises = &context->library->premises;
    if (toolkit_matters(context) && has_toolkit(premises, toolkits)) {
        text_add(out, " (needs ");
        add_toolkits(out, toolkits.first, toolkits.last);
        text_add(out, ")");
    }
}

/* Appends which source to build, if the installed release cannot be built for the GPU. Returns whether it did. */
static bool add_other_source(struct text *out, const struct advice_context *context)
{
    const struct project *project = context->project;
    if (project->jetson_source && sm_is_jetson(context->sm))
        text_addf(out, ", from %s", project->jetson_source);
    else if (version_is_before(context->library->version, project->first_with_setting))
        text_addf(out, ", from release %s or later", project->first_with_setting);
    else
        return false;
    return true;
}

/* Appends the build setting as variables, to stand in front of an installer's command. */
static void add_as_variables(struct text *out, const struct advice_context *context)
{
    const struct setting *setting = &context->project->setting;
    if (setting->kind == SETTING_ENVIRONMENT) {
        setting_write(out, setting, &context->wanted, true);
        return;
    }
    text_add(out, setting->kind == SETTING_CMAKE ? "CMAKE_ARGS=\"" : "NVCC_APPEND_FLAGS=\"");
    setting_write(out, setting, &context->wanted, false);
    text_add(out, "\"");
}

/* Only setuptools' own directories go, such as temp.linux-x86_64, since a project may keep sources in build/. */
#define BUILD_OUTPUT "/*.linux-*"

static void add_build_removal(struct text *out, const struct library *library)
{
    if (!library->setuptools_build)
        return;
    add_with_value(out, "rm -rf", library->setuptools_build);
    text_add(out, BUILD_OUTPUT "; ");
}

/* Appends commands that clear the installer's cache of wheels and build/, from which the old binary would be reused. */
static void add_cache_steps(struct text *out, const struct library *library)
{
    (uses_uv(library) ? add_installer : add_python)(out, library);
    text_add(out, uses_uv(library) ? " cache clean " : " -m pip cache remove ");
    /* pip matches the names of wheel files, which have _ for - and for a dot. */
    size_t start = out->length;
    text_add_shell_word(out, library->package);
    for (size_t i = start; !uses_uv(library) && i < out->length; i++)
        if (out->data[i] == '-' || out->data[i] == '.')
            out->data[i] = '_';
    text_add(out, "; ");
    add_build_removal(out, library);
}

/* An extension must be compiled against the installed PyTorch. A project that is not known may need the environment
 * too, so it gets that if its build tools are there. Otherwise pip fetches them into an environment for the build. */
static bool builds_in_isolation(const struct advice_context *context)
{
    const struct library *library = context->library;
    const struct project *project = context->project;
    if (library->links_libtorch)
        return false;
    if (project->name)
        return project->isolated || project->setting.kind == SETTING_CMAKE;
    return !starts_with(library->source ? library->source : "", "/") || library->premises.lacking_build_tools;
}

static void add_python_rebuild(struct step *step, const struct advice_context *context, bool other_source)
{
    const struct library *library = context->library;
    bool needs_checkout = other_source || (!library->source && (context->prebuilt || !library->from_index));
    struct text source = {0};
    text_add_hiding_urls(&source, library->source ? library->source : "");
    text_add(&step->words, needs_checkout ? ", in a checkout of its source with no build/ folder"
                           : strstr(text_str(&source), SECRET_MASK) ? ", after filling in each " SECRET_MASK
                                                                      " in the URL"
                                                                    : "");
    struct text *out = begin_change(step, library);
    add_cache_steps(out, library);
    add_as_variables(out, context);
    text_add(out, " ");
    add_install_command(out, library);
    bool isolated = builds_in_isolation(context);
    step->needs |= isolated ? 0 : NEEDS_BUILD_TOOLS;
    text_addf(out, " --force-reinstall --no-deps%s", isolated ? "" : " --no-build-isolation");
    if (needs_checkout) {
        text_add(out, " .");
    } else if (library->source) {
        add_with_value(out, library->editable ? " -e" : "", text_str(&source));
    } else {
        add_with_value(out, " --no-binary", library->package);
        add_same_release(out, library);
    }
    text_free_part(out, &source);
}

/* pixi builds a package only if the manifest names its source. */
static void add_pixi_rebuild(struct step *step, const struct advice_context *context, bool other_source)
{
    const struct library *library = context->library;
    if (other_source || (!library->source && !library->from_index))
        text_addf(&step->words, ", after naming a checkout of its source in %s", manifest_title(library));
    struct text *out = begin_change(step, library);
    add_build_removal(out, library);
    add_as_variables(out, context);
    text_add(out, " ");
    add_pixi_command(out, library, "reinstall");
    add_pixi_name(out, library);
}

/* The command forces a build, because setuptools compares only dates and would link the old objects again. */
static void add_rebuild_in_place(struct text *out, const struct advice_context *context)
{
    const struct library *library = context->library;
    add_with_value(out, "cd", library->source);
    text_add(out, library->setuptools_build ? " && rm -rf build" BUILD_OUTPUT " && " : " && ");
    add_as_variables(out, context);
    text_add(out, " ");
    add_python(out, library);
    text_add(out, " setup.py build_ext --inplace --force");
}

static void add_cmake_rebuild(struct text *out, const struct advice_context *context)
{
    text_add(out, "cmake ");
    setting_write(out, &context->project->setting, &context->wanted, true);
    add_with_value(out, "", context->library->cmake_build);
    add_with_value(out, " && cmake --build", context->library->cmake_build);
}

static void add_setting_alone(struct text *out, const struct advice_context *context)
{
    const struct project *project = context->project;
    if (setting_can_name(&project->setting, context->sm)) {
        text_add(out, project->setting.kind == SETTING_NVCC ? " with nvcc " : " with ");
        setting_write(out, &project->setting, &context->wanted, true);
    } else {
        text_add(out, ", if its release has an option for this GPU");
    }
    if (project->alternative_for && context->finding->origin == ORIGIN_LIBRARY) {
        text_addf(out, " (%s, ", project->alternative_for);
        setting_write(out, &project->alternative, &context->wanted, true);
        text_add(out, ")");
    }
}

/* Whether one command with variables can rebuild the project. PyTorch itself needs more steps than that. */
static bool takes_variables(const struct advice_context *context)
{
    return context->project->setting.kind != SETTING_OTHER && !context->project->is_pytorch;
}

static bool can_be_built(const struct advice_context *context)
{
    const struct project *project = context->project;
    bool toolkit_exists = !context->last_toolkit || context->first_toolkit <= context->last_toolkit;
    return project->setting.item && toolkit_exists && project_supports(project, context->sm) &&
           !(context->prebuilt && context->sm < project->oldest_sm_today);
}

/* After a step with `kimgshim find`, a build from source is advised only if the installed PyTorch can stay,
 * and the project's build setting is known or the index may not have the package. */
static bool is_worth_naming(const struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    bool needs_other_torch = library->links_libtorch && toolkit_cannot_target(library->cuda, context->sm);
    bool is_known = context->project->name || library->links_libtorch;
    return !fixes->searches || ((is_known || library->from_file) && !needs_other_torch);
}

void advise_rebuild(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    const struct setting *setting = &context->project->setting;
    if (!can_be_built(context) || !is_worth_naming(fixes, context) || fixes->replaces_package || fixes->rebuilds)
        return;
    struct step *step = &fixes->step;
    step->link = fixes->prepares ? LINK_THEN : LINK_OR;
    step->needs = NEEDS_CHANGE | NEEDS_COMPILER | NEEDS_SETTING | NEEDS_NEW_BUILD;
    step->toolkits = toolkits_for_rebuild(fixes, context);
    step->target = (struct image){.sm = context->sm, .suffix = context->wanted.own_suffix};

    text_addf(&step->words, context->prebuilt ? "build %s from source " : "rebuild %s ", owner_title(context));
    add_targets(&step->words, context, step->toolkits);
    text_add(&step->words, fixes->none_published ? ", which the official wheels have dropped," : "");
    bool other_source = add_other_source(&step->words, context);

    if (from_python_package(library) && takes_variables(context) && !library->own_wheel) {
        (library->manager == MANAGER_PIXI ? add_pixi_rebuild : add_python_rebuild)(step, context, other_source);
    } else if (!other_source && library->cmake_build && setting->kind == SETTING_CMAKE &&
               !toolkit_must_change(context)) {
        step->needs |= NEEDS_WRITING | NEEDS_CMAKE;
        add_cmake_rebuild(&step->command, context);
    } else if (!other_source && library->source && !library->cmake_build && !library->package &&
               takes_variables(context)) {
        step->needs |= NEEDS_WRITING;
        add_rebuild_in_place(&step->command, context);
    } else {
        add_setting_alone(&step->words, context);
    }
}

void advise_on_rebuilding(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    struct text *words = &fixes->step.words;
    if (!fixes->rebuilds)
        return;
    if (context->project->note) {
        text_add(words, context->project->note);
    } else if (library->cmake_build && toolkit_must_change(context)) {
        text_add(words, "configure an empty build folder, since CMake keeps the compiler that it first found");
    } else if (!context->prebuilt && !library->setuptools_build && library->state == LIBRARY_PARTIAL) {
        text_add(words, "rebuild from clean; the rest of the library runs here, so this may be a stale object");
    } else if (library->installer == INSTALLER_SPACK) {
        text_addf(words, "Spack's packages take the architecture from a variant, cuda_arch=%u", context->sm);
    } else if (library->installer == INSTALLER_NIX) {
        text_addf(words, "Nixpkgs takes the architectures from its configuration, cudaCapabilities = [ \"%u.%u\" ]",
                  DOTTED(context->sm));
    }
}

/* Advice to compile the code again, as a command wherever the way it was built is known. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "output/phrases.h"

static void add_targets(struct text *out, const struct situation *situation)
{
    const struct arch_list *wanted = &situation->wanted;
    bool one_only = !situation->project->setting.between;
    text_add(out, wanted->count > 1 && !one_only ? "for capabilities " : "for capability ");
    for (size_t i = 0; i < wanted->count && !one_only; i++)
        text_addf(out, "%s%u.%u", i == 0 ? "" : i + 1 < wanted->count ? ", " : " and ", DOTTED(wanted->sms[i]));
    if (one_only)
        text_add_dotted(out, situation->sm);
    text_add(out, " (needs ");
    add_toolkits(out, situation->first_toolkit, situation->last_toolkit);
    text_add(out, ")");
}

/* The setting as variables in front of an installer's command. */
static void add_as_variables(struct text *out, const struct situation *situation)
{
    const struct setting *setting = &situation->project->setting;
    if (setting->kind == SETTING_ENVIRONMENT) {
        setting_write(out, setting, &situation->wanted, true);
        return;
    }
    text_add(out, setting->kind == SETTING_CMAKE ? "CMAKE_ARGS=\"" : "NVCC_APPEND_FLAGS=\"");
    setting_write(out, setting, &situation->wanted, false);
    text_add(out, "\"");
}

/* Both installers would otherwise bring the old binary back, from their cache of wheels or from build/. */
static void add_cache_steps(struct text *out, const struct library *library)
{
    if (library->installer == INSTALLER_UV) {
        text_add(out, "uv cache clean ");
    } else {
        text_add_shell_word(out, library->python ? library->python : "python");
        text_add(out, " -m pip cache remove ");
    }
    /* pip matches the names of wheel files, which have _ for - and for a dot. */
    size_t start = out->length;
    text_add_shell_word(out, library->package);
    for (size_t i = start; library->installer != INSTALLER_UV && i < out->length; i++)
        if (out->data[i] == '-' || out->data[i] == '.')
            out->data[i] = '_';
    text_add(out, "; ");
    if (library->leftovers) {
        text_add(out, "rm -rf ");
        text_add_shell_word(out, library->leftovers);
        text_add(out, "; ");
    }
}

static void add_python_rebuild(struct text *out, const struct situation *situation)
{
    const struct library *library = situation->library;
    bool needs_checkout = !library->source && (situation->prebuilt || !library->from_index);
    text_add(out, needs_checkout ? ", in a checkout of its source with no build/ folder: " : ": ");
    add_cache_steps(out, library);
    add_as_variables(out, situation);
    text_add(out, " ");
    add_install_command(out, library);
    /* An extension must be compiled against the installed PyTorch; other builds need tools that pip brings. */
    bool isolated =
        !library->links_libtorch && (situation->project->isolated || situation->project->setting.kind == SETTING_CMAKE);
    text_addf(out, " --force-reinstall --no-deps%s", isolated ? "" : " --no-build-isolation");
    if (library->source) {
        text_add(out, library->editable ? " -e" : "");
        add_argument(out, "%s", library->source);
    } else if (needs_checkout) {
        text_add(out, " .");
    } else {
        text_add(out, " --no-binary");
        add_argument(out, "%s", library->package);
        add_same_release(out, library);
    }
}

/* setuptools compares only dates, so it would link the old objects again. */
static void add_rebuild_in_place(struct text *out, const struct situation *situation)
{
    const struct library *library = situation->library;
    text_add(out, ": cd");
    add_argument(out, "%s", library->source);
    text_add(out, library->leftovers ? " && rm -rf build && " : " && ");
    add_as_variables(out, situation);
    add_argument(out, "%s", library->python ? library->python : "python");
    text_add(out, " setup.py build_ext --inplace --force");
}

static void add_cmake_rebuild(struct text *out, const struct situation *situation)
{
    text_add(out, ": cmake ");
    setting_write(out, &situation->project->setting, &situation->wanted, true);
    text_add(out, " ");
    text_add_shell_word(out, situation->library->cmake_build);
    text_add(out, " && cmake --build ");
    text_add_shell_word(out, situation->library->cmake_build);
}

static void add_setting_alone(struct text *out, const struct situation *situation)
{
    const struct setting *setting = &situation->project->setting;
    text_add(out, setting->kind == SETTING_NVCC ? " with nvcc " : " with ");
    setting_write(out, setting, &situation->wanted, true);
    if (setting->kind == SETTING_NVCC && situation->finding->origin == ORIGIN_LIBRARY) {
        text_add(out, " (in CMake, ");
        setting_write(out, &cmake_setting, &situation->wanted, true);
        text_add(out, ")");
    }
}

static bool toolkit_must_change(const struct situation *situation)
{
    return situation->toolkit && (situation->toolkit < situation->first_toolkit ||
                                  (situation->last_toolkit && situation->toolkit > situation->last_toolkit));
}

/* PyTorch's own build needs more than one command can say. */
static bool takes_variables(const struct situation *situation)
{
    return situation->project->setting.kind != SETTING_OTHER && !situation->project->is_pytorch;
}

void advise_rebuild(struct plan *plan, const struct situation *situation)
{
    const struct library *library = situation->library;
    const struct setting *setting = &situation->project->setting;
    if (!setting->item || plan->replaces_package || plan->rebuilds)
        return;
    struct text *step = &plan->step;

    text_addf(step, situation->prebuilt ? "%sbuild %s from source " : "%srebuild %s ",
              plan->prepares ? "then "
              : plan->count  ? "or "
                             : "",
              owner_title(situation));
    add_targets(step, situation);
    text_add(step, plan->none_published ? ", which the official wheels have dropped," : "");

    if (from_python_package(library) && takes_variables(situation))
        add_python_rebuild(step, situation);
    else if (library->cmake_build && setting->kind == SETTING_CMAKE && !toolkit_must_change(situation))
        add_cmake_rebuild(step, situation);
    else if (library->source && !library->cmake_build && !library->package && takes_variables(situation))
        add_rebuild_in_place(step, situation);
    else
        add_setting_alone(step, situation);
    plan->rebuilds = true;
}

void advise_on_rebuilding(struct plan *plan, const struct situation *situation)
{
    const struct library *library = situation->library;
    struct text *step = &plan->step;
    if (!plan->rebuilds)
        return;
    if (library->pinned_in && !situation->project->name) {
        text_addf(step, "%s names architectures itself, which can overrule that setting; if so, add %u.%u there",
                  library->pinned_in, DOTTED(situation->sm));
    } else if (situation->project->note) {
        text_add(step, situation->project->note);
    } else if (library->cmake_build && toolkit_must_change(situation)) {
        text_add(step, "configure an empty build folder, since CMake keeps the compiler that it first found");
    } else if (!situation->prebuilt && !library->leftovers && library->state == LIBRARY_PARTIAL) {
        text_add(step, "rebuild from clean; the rest of the library runs here, so this may be a stale object");
    } else if (library->installer == INSTALLER_UV) {
        text_add(step, "if you start the program with uv run, add --no-sync, or it puts the locked build back");
    }
}

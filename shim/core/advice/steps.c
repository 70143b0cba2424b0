#include "advice/steps.h"

#include "advice/commands.h"
#include "base/version.h"

static bool is_among(unsigned release, struct toolkits toolkits)
{
    return release >= toolkits.first && (!toolkits.last || release <= toolkits.last);
}

/* A toolkit whose release could not be read gets the benefit of the doubt. */
static const struct toolkit *fitting_toolkit(const struct premises *premises, struct toolkits toolkits)
{
    for (size_t i = 0; i < premises->toolkit_count; i++)
        if (!premises->toolkits[i].release || is_among(premises->toolkits[i].release, toolkits))
            return &premises->toolkits[i];
    return NULL;
}

bool has_toolkit(const struct premises *premises, struct toolkits toolkits)
{
    return premises->toolkit_count ? fitting_toolkit(premises, toolkits) != NULL : !premises->lacks_nvcc;
}

static bool repeats_failed_build(const struct step *step, const struct advice_context *context)
{
    if (!(step->needs & NEEDS_NEW_BUILD) || !context->toolkit || !is_among(context->toolkit, step->toolkits))
        return false;
    const struct module *module = context->verdict.module;
    const struct image *target = &step->target;
    for (const struct image *image = module->images; image < module->images + module->image_count; image++)
        if (image->kind == IMAGE_CUBIN && image->sm == target->sm && image->suffix == target->suffix)
            return true;
    return !target->sm;
}

/* Things to do before a step are joined as in "install A, install B, and then rebuild". */
static struct text *next_task(struct text *tasks)
{
    text_add(tasks, tasks->length ? ", " : "");
    return tasks;
}

static void provide_compiler(struct text *tasks, struct text *prefix, const struct step *step,
                             const struct premises *premises)
{
    const struct toolkit *toolkit = fitting_toolkit(premises, step->toolkits);
    if (!has_toolkit(premises, step->toolkits)) {
        text_add(next_task(tasks), "install the toolkit of ");
        add_toolkits(tasks, step->toolkits.first, step->toolkits.last);
        if (premises->lacks_nvcc)
            text_add(tasks, " (no nvcc was found)");
        else
            text_addf(tasks, " (the nvcc here is from %u.%u)", DOTTED(premises->toolkits[0].release));
    } else if (toolkit && !toolkit->in_use && step->command.length) {
        text_add(prefix, "export CUDA_HOME=");
        text_add_shell_word(prefix, toolkit->home);
        text_add(prefix, " && export PATH=\"$CUDA_HOME/bin:$PATH\" && ");
    } else if (toolkit && !toolkit->in_use) {
        text_addf(next_task(tasks), "put %s/bin first on PATH", toolkit->home);
    }
    if (premises->lacks_cxx)
        text_add(next_task(tasks), "install a C++ compiler");
}

static void provide_installer(struct text *tasks, struct text *prefix, const struct library *library)
{
    if (library->premises.tool == TOOL_ENSUREPIP) {
        text_add(next_task(tasks), "add pip to the environment");
        text_add(tasks, library->installer == INSTALLER_UV ? " (uv is not on PATH)" : "");
        add_python(prefix, library);
        text_add(prefix, " -m ensurepip && ");
    } else if (library->premises.tool == TOOL_NONE) {
        text_add(next_task(tasks), "install ");
        add_installer(tasks, library);
        text_add(tasks, " or put it on PATH");
    }
}

/* `tasks` gets what the user must do first, and `prefix` what the command can do for itself. */
static void provide(struct text *tasks, struct text *prefix, const struct step *step, const struct library *library)
{
    const struct premises *premises = &library->premises;
    if (step->needs & NEEDS_KIMGSHIM && premises->lacks_command)
        text_add(next_task(tasks), "install the kimgshim command");
    if (step->needs & NEEDS_INSTALLER)
        provide_installer(tasks, prefix, library);
    if (step->needs & NEEDS_MAJOR_UNUSED && premises->tied_package)
        text_addf(next_task(tasks), "replace pip's %s, which needs the libraries of CUDA %u", premises->tied_package,
                  library->cuda / 10);
    if (step->needs & NEEDS_COMPILER)
        provide_compiler(tasks, prefix, step, premises);
    if (step->needs & NEEDS_BUILD_TOOLS && premises->lacking_build_tools) {
        text_add(next_task(tasks), "install the build's requirements");
        add_install_command(prefix, library);
        text_addf(prefix, " %s && ", premises->lacking_build_tools);
    }
    if (step->needs & NEEDS_CMAKE && premises->lacks_cmake)
        text_add(next_task(tasks), "install cmake");
    if (step->needs & NEEDS_SETTING && library->pinned_in && !project_of(library)->name)
        text_addf(next_task(tasks), "add %u.%u to any fixed list of architectures in %s", DOTTED(step->target.sm),
                  library->pinned_in);
}

static void add_image(struct text *out, const struct premises *premises)
{
    text_addf(out, "the %s%s", premises->image ? "image " : "container's image",
              premises->image ? premises->image : "");
}

static void add_place_of_change(struct text *out, const struct premises *premises)
{
    if (premises->access && premises->in_image) {
        text_add(out, "in the definition of ");
        add_image(out, premises);
        text_add(out, premises->access == ACCESS_READ_ONLY ? " (it is read-only here)"
                      : premises->access == ACCESS_DENIED  ? " (this user may not change it)"
                                                           : "");
    } else if (premises->access == ACCESS_ELSEWHERE) {
        text_add(out, "on a machine that runs this environment");
    } else if (premises->access == ACCESS_DENIED) {
        text_add(out, "as a user who may change these files, or in an environment of your own");
    } else if (premises->access == ACCESS_READ_ONLY) {
        text_add(out, "where these files are not read-only, or in an environment of your own");
    }
}

static void add_place(struct text *out, const struct step *step, const struct premises *premises)
{
    size_t start = out->length;
    bool runs_elsewhere = step->needs & NEEDS_INSTALLER && premises->access == ACCESS_ELSEWHERE;
    if (runs_elsewhere && premises->in_image && !(step->needs & NEEDS_WRITING)) {
        text_add(out, "with kimgshim inside ");
        add_image(out, premises);
    } else if (runs_elsewhere || step->needs & NEEDS_WRITING) {
        add_place_of_change(out, premises);
    }
    text_add(out, out->length > start ? ", " : "");
}

/* A path in the words may hold ": ", which would pass for the start of a command. */
static void add_words(struct text *out, const char *words)
{
    for (const char *rest; (rest = step_command(words)); words = rest)
        text_addf(out, "%.*s\\x20", (int)(rest - 1 - words), words);
    text_add(out, words);
}

static const char *checked_step(struct arena *arena, const struct fix_list *fixes, const struct library *library)
{
    const struct step *step = &fixes->step;
    struct text words = {0}, tasks = {0}, prefix = {0}, whole = {0};
    text_add(&words, step->link == LINK_OR && fixes->count ? "or "
                     : step->link == LINK_FIRST            ? "first "
                     : step->link == LINK_THEN             ? "then "
                                                           : "");
    add_place(&words, step, &library->premises);
    provide(&tasks, &prefix, step, library);
    text_addf(&words, "%s%s%s", text_str(&tasks), tasks.length ? ", and then " : "", text_str(&step->words));
    add_words(&whole, text_str(&words));
    if (step->command.length)
        text_addf(&whole, ": %s%s", text_str(&prefix), text_str(&step->command));
    whole.failed |= step->words.failed || step->command.failed;
    text_free_part(&whole, &words);
    text_free_part(&whole, &tasks);
    text_free_part(&whole, &prefix);
    return text_to_arena(arena, &whole);
}

void keep_step(struct arena *arena, struct fix_list *fixes, const struct advice_context *context, struct strings *fix)
{
    struct step *step = &fixes->step;
    const struct library *library = step->library ? step->library : context->library;
    arena->exhausted |= step->words.failed;
    const char *checked =
        step->words.length && !repeats_failed_build(step, context) ? checked_step(arena, fixes, library) : NULL;
    if (checked && strings_add(arena, fix, checked)) {
        fixes->count++;
        fixes->rebuilds |= (step->needs & NEEDS_SETTING) != 0;
        if (step->needs & (NEEDS_WRITING | NEEDS_CHANGE) && !fixes->changed) {
            fixes->changed = library;
            fixes->told_place = step->needs & NEEDS_WRITING;
        }
        if (step->needs & NEEDS_WRITING && step->needs & NEEDS_INSTALLER && !fixes->installed)
            fixes->installed = library;
    }
    text_free(&step->words);
    text_free(&step->command);
    *step = (struct step){0};
}

static void keep_remark(struct arena *arena, struct fix_list *fixes, const struct library *library, struct strings *fix)
{
    fixes->step.link = LINK_NONE;
    keep_step(arena, fixes, &(struct advice_context){.library = library}, fix);
}

void end_steps(struct arena *arena, struct fix_list *fixes, struct strings *fix)
{
    const struct library *installed = fixes->installed, *changed = fixes->changed;
    struct text *words = &fixes->step.words;
    if (!changed)
        return;
    if (installed && installed->uv_project && !fixes->keeps_version)
        text_addf(words,
                  "make the same change in %s/pyproject.toml, or start with uv run --no-sync, since uv run puts the "
                  "locked build back",
                  installed->uv_project);
    else if (installed && installed->premises.system_managed && !installed->target)
        text_add(words,
                 "the system manages this Python, so a virtual environment is safer than --break-system-packages");
    keep_remark(arena, fixes, changed, fix);

    const struct premises *premises = &changed->premises;
    /* A file in no package is the user's own, who knows where it is built. */
    bool is_installed = changed->package || changed == installed;
    bool is_elsewhere = premises->access == ACCESS_ELSEWHERE;
    if (premises->access && !fixes->told_place && (!is_elsewhere || (premises->in_image && is_installed))) {
        text_add(words, "make the change ");
        add_place_of_change(words, premises);
    } else if (!premises->access && premises->in_image && is_installed) {
        text_add(words, "make the change in ");
        add_image(words, premises);
        text_add(words, " too, or it is lost with the container");
    }
    keep_remark(arena, fixes, changed, fix);
}

struct strings steps_of_install(struct arena *arena, const struct library *library, const char *words,
                                const char *command)
{
    struct strings steps = {0};
    struct fix_list fixes = {.keeps_version = true};
    text_add(&fixes.step.words, words);
    text_add(begin_change(&fixes.step, library), command);
    keep_step(arena, &fixes, &(struct advice_context){.library = library}, &steps);
    end_steps(arena, &fixes, &steps);
    return steps;
}

void add_install_remarks(struct arena *arena, const struct library *environment, struct strings *remarks)
{
    /* Only uv's commands change a project's files. */
    struct fix_list fixes = {.keeps_version = uses_uv(environment), .changed = environment, .installed = environment};
    end_steps(arena, &fixes, remarks);
}

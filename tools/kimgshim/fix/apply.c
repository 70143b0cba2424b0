/* Carries out a plan. Nothing is changed until every wheel is at hand and the way back has been printed. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/download/packages.h"
#include "kimgshim/fix/plan.h"
#include "kimgshim/process/program.h"
#include "kimgshim/process/scratch.h"

#include <stdio.h>
#include <sys/stat.h>

#define HALF_DONE "the environment may be half changed, and the commands above restore it"

const char *why_unchangeable(struct plan *plan)
{
    if (plan->downloader.python.home.premises.system_managed && !getenv_nonempty("PIP_BREAK_SYSTEM_PACKAGES") &&
        !getenv_nonempty("UV_BREAK_SYSTEM_PACKAGES"))
        return "this Python belongs to the system, which forbids installing into it; use a virtual environment, or "
               "run the commands that kimgshim fix prints without --apply";
    FOR_MEMBERS (plan, member) {
        const char *site =
            member->path && (member_changes(member) || member->removed) ? parent_of(plan->arena, member->path) : NULL;
        if (site && access(site, W_OK) != 0)
            return arena_printf(plan->arena, "cannot write to %s: %s", site, strerror(errno));
    }
    return NULL;
}

/* A wheel whose summary was remembered has not been downloaded yet. Returns NULL, or an error. */
static const char *fetch_all(struct plan *plan, struct strings *pins)
{
    FOR_MEMBERS (plan, member) {
        if (!member_changes(member))
            continue;
        read_build(plan, member->planned, true);
        if (member->planned->error)
            return member->planned->error;
        strings_add(plan->arena, pins, pin_of(plan, member, member->planned));
        downloader_set_source(&plan->downloader, member->name, member->planned->index);
    }
    return pins->count ? downloader_install(&plan->downloader, pins, true).message : NULL;
}

static const char *run_all(struct plan *plan, const struct command_list *commands)
{
    const char *error = NULL;
    for (size_t i = 0; i < commands->count && !error; i++) {
        struct strings words = commands->items[i];
        const char *program = find_program(plan->arena, words.items[0]);
        words.items = arena_copy(plan->arena, words.items, words.count, sizeof *words.items);
        words.items[0] = program ? program : words.items[0];
        error = downloader_run(&plan->downloader, &words).message;
    }
    return error;
}

static const char *copy_project_files(struct plan *plan, const char *backup)
{
    const char *project = plan->downloader.python.home.uv_project;
    struct strings words = {0};
    xstrings_add(plan->arena, &words, "env", "-C", project, "cp", "--parents", "uv.lock", "pyproject.toml", NULL);
    for (size_t i = 0; i < plan->declared.count; i++)
        if (is_below_project(plan->declared.items[i].file) && !strings_contain(&words, plan->declared.items[i].file))
            strings_add(plan->arena, &words, plan->declared.items[i].file);
    strings_add(plan->arena, &words, backup);
    return make_directories(backup, S_IRWXU) ? run_all(plan, &(struct command_list){&words, 1})
                                             : arena_printf(plan->arena, "cannot make %s: %s", backup, strerror(errno));
}

/* An installer marks each package that a command names as asked for, and a later plan would then never remove it.
 * Returns NULL, or the first package that the installer did not leave as planned. */
static const struct member *confirm_installed(struct plan *plan)
{
    const struct python_package *packages = packages_list(plan->arena, &plan->downloader.python.sites, ".dist-info");
    FOR_MEMBERS (plan, member) {
        const struct python_package *package = package_named(packages, member->name);
        if (member->removed
                ? package != NULL
                : member_changes(member) && !(package && same_release(package->version, version_of(member->planned))))
            return member;
        if (package && member_changes(member) && (!plan->downloader.python.uv || plan->uv_marks_names) &&
            !member->marked && !(member->wanted && !member->installed))
            unlink(path_in(plan->arena, package->path, "REQUESTED"));
    }
    return NULL;
}

static const char *change(struct plan *plan, const struct plan_commands *commands, const struct strings *pins)
{
    scratch_set_outcome(HALF_DONE);
    const char *error = run_all(plan, &commands->project);
    if (error && !run_all(plan, &(struct command_list){commands->restore.items, 1}))
        return arena_printf(plan->arena, "%s; the project was put back, and nothing was installed", error);
    if (!error)
        print_error_line("installing %zu wheel%s", pins->count, pins->count == 1 ? "" : "s");
    error = error ? error : run_all(plan, &commands->removal);
    error = error || !pins->count ? error : downloader_install(&plan->downloader, pins, false).message;
    error = error ? error : run_all(plan, &commands->finish);
    const struct member *wrong = error ? NULL : confirm_installed(plan);
    if (wrong)
        error =
            arena_printf(plan->arena, "the installer did not change %s as planned; look at its settings", wrong->name);
    return error ? arena_printf(plan->arena, "%s; " HALF_DONE, error) : NULL;
}

bool plan_apply(struct plan *plan, const struct plan_commands *commands, bool json)
{
    struct strings pins = {0}, restore = {0};
    fflush(stdout);
    const char *error = why_unchangeable(plan);
    if (!error && can_ask() && !ask_user("carry out this plan?")) {
        print_error_line("nothing was changed");
        return false;
    }
    error = error ? error : fetch_all(plan, &pins);
    error = error || !commands->backup ? error : copy_project_files(plan, commands->backup);
    if (error) {
        plan->error = arena_printf(plan->arena, "%s; nothing was changed", error);
        return false;
    }
    add_command_lines(plan, &commands->restore, &restore);
    fprintf(json ? stderr : stdout, "\nThese commands restore what is installed now:\n  %s\n\n",
            xjoin(plan->arena, &restore, "\n  "));
    fflush(stdout);
    if ((plan->error = change(plan, commands, &pins)))
        return false;
    scratch_set_outcome("the plan was carried out, but not checked");
    struct results listed, judged;
    environment_judge(plan, &listed, &judged);
    bool passes = check_passes(&judged);
    if (!passes && !json)
        print_text(&judged);
    fprintf(json ? stderr : stdout, "The plan was carried out, and the check %s.\n", passes ? "passes" : "still fails");
    return passes;
}

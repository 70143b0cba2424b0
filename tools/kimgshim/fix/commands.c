/* The commands that carry out a plan, and those that undo it. */
#include "advice/advice.h"
#include "base/files.h"
#include "base/util.h"
#include "host/premises.h"
#include "kimgshim/common/env.h"
#include "kimgshim/fix/plan.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/program.h"

#include <time.h>

void add_command(struct plan *plan, struct command_list *list, struct strings words)
{
    ARENA_APPEND(plan->arena, list->items, list->count, words);
}

struct strings uv_without(struct plan *plan, const char *const *variables)
{
    struct strings words = {0};
    for (; *variables; variables++) {
        xstrings_add(plan->arena, &words, getenv(*variables) && !words.count ? "env" : NULL, NULL);
        xstrings_add(plan->arena, &words, getenv(*variables) ? "-u" : NULL, *variables, NULL);
    }
    strings_add(plan->arena, &words, plan->downloader.python.home.premises.program);
    return words;
}

/* "PYTHON -m pip VERB", or the same for uv. `index` serves all that the command names, and may be NULL. */
static struct strings pip_command(struct plan *plan, const char *verb, const char *index)
{
    const struct python_environment *python = &plan->downloader.python;
    struct strings words = {0};
    if (python->uv) {
        words = uv_without(plan, (const char *[]){index ? "UV_TORCH_BACKEND" : NULL, NULL});
        xstrings_add(plan->arena, &words, "pip", verb, "--python", python->home.python,
                     python->home.uv_project ? "--project" : NULL, python->home.uv_project, NULL);
    } else {
        xstrings_add(plan->arena, &words, python->home.python, "-m", "pip", verb,
                     same_string(verb, "uninstall") ? "-y" : NULL, NULL);
    }
    if (python->home.premises.system_managed && !plan->into_empty)
        strings_add(plan->arena, &words, "--break-system-packages");
    if (needs_user_option(&python->home) && same_string(verb, "install"))
        strings_add(plan->arena, &words, "--user");
    xstrings_add(plan->arena, &words, !index ? NULL : python->uv ? "--index" : "--index-url", index, NULL);
    return words;
}

/* The build that the member has afterwards, if that differs; `undo` asks for the one that it had before. */
static const struct build *arriving(const struct member *member, bool undo)
{
    return undo ? (member_changes(member) || member->removed ? member->installed : NULL)
                : (member_changes(member) ? member->planned : NULL);
}

/* Nothing records where an installed build came from, but PyTorch's labels say. */
static const char *index_of(struct plan *plan, const struct member *member, const struct build *build)
{
    const char *label = member->project->torch_wheel ? strchr(version_of(build), '+') : NULL;
    if (build != member->installed || build->index || !label || member->from_url)
        return build->index;
    return path_in(plan->arena, parent_of(plan->arena, torch_index(plan->arena, 0)), label + 1);
}

/* One command for each index, so that each package comes from the one where it was read. */
static void add_installs(struct plan *plan, struct command_list *list, bool undo, bool only_own_indexes)
{
    struct strings indexes = {0};
    FOR_MEMBERS (plan, member) {
        const char *index = arriving(member, undo) ? index_of(plan, member, arriving(member, undo)) : NULL;
        if (index && !strings_contain(&indexes, index))
            strings_add(plan->arena, &indexes, index);
    }
    for (size_t i = 0; i < indexes.count + !only_own_indexes; i++) {
        const char *index = i < indexes.count ? indexes.items[i] : NULL;
        struct strings words = pip_command(plan, "install", index);
        for (size_t k = 0; !index && k < plan->lines.settings.count; k++)
            strings_add(plan->arena, &words, plan->lines.settings.items[k]);
        strings_add(plan->arena, &words, "--no-deps");
        size_t before = words.count;
        FOR_MEMBERS (plan, member)
            if (arriving(member, undo) && same_string(index_of(plan, member, arriving(member, undo)), index))
                strings_add(plan->arena, &words, pin_of(plan, member, arriving(member, undo)));
        if (words.count > before)
            add_command(plan, list, words);
    }
}

/* Removal comes first, because it deletes the files that a leftover shares with its twin. */
static void add_removal(struct plan *plan, struct command_list *list, bool undo)
{
    struct strings words = pip_command(plan, "uninstall", NULL);
    size_t before = words.count;
    FOR_MEMBERS (plan, member)
        if ((undo ? member_changes(member) && !member->installed : member->removed) ||
            (member->again && member->planned == member->again))
            strings_add(plan->arena, &words, member->name);
    if (words.count > before)
        add_command(plan, list, words);
}

/* pip can leave empty directories, which Python imports as packages. JAX then takes nvidia/cu13 for its toolkit. */
static void add_pruning(struct plan *plan, struct command_list *list)
{
    const char *nvidia = NULL;
    bool any_stays = false;
    FOR_MEMBERS (plan, member) {
        if (is_nvidias(member) && member->removed && member->path)
            nvidia = path_in(plan->arena, parent_of(plan->arena, member->path), "nvidia");
        any_stays |= starts_with(member->name, "nvidia-") && ends_with(member->name, "-cu12") && member->planned &&
                     !member->removed;
    }
    if (plan->downloader.python.uv || !any_stays || !path_exists(path_in(plan->arena, nvidia, "cu13")) ||
        !find_program(plan->arena, "find"))
        return;
    struct strings words = {0};
    xstrings_add(plan->arena, &words, "find", nvidia, "-type", "d", "-empty", "-delete", NULL);
    add_command(plan, list, words);
}

/* The user's files stay as they are, and the command adds a pin for each package with device code. */
static void add_install_of_files(struct plan *plan, struct command_list *list)
{
    struct strings words = pip_command(plan, "install", NULL);
    bool any_bounded = false;
    for (size_t i = 0; i < plan->files.count; i++)
        xstrings_add(plan->arena, &words, "-r", plan->files.items[i], NULL);
    FOR_MEMBERS (plan, member)
        any_bounded |= is_bounded(member);
    FOR_MEMBERS (plan, member)
        if (any_bounded && member_changes(member) && !member->held && (member->has_code || is_bounded(member)))
            strings_add(plan->arena, &words, pin_of(plan, member, member->planned));
    add_installs(plan, list, false, true);
    add_command(plan, list, words);
}

struct plan_commands commands_of(struct plan *plan)
{
    struct arena *arena = plan->arena;
    struct plan_commands commands = {0};
    if (plan->into_empty) {
        add_install_of_files(plan, &commands.install);
        return commands;
    }
    /* A Python may have several sites, and the packages that change are replaced where they are. */
    FOR_MEMBERS (plan, member)
        if (member->path && member_changes(member))
            premises_find_access(arena, real_path(arena, parent_of(arena, member->path)),
                                 &plan->downloader.python.home.premises);
    add_removal(plan, &commands.removal, false);
    add_installs(plan, &commands.install, false, false);
    add_pruning(plan, &commands.finish);
    const char *project = plan->downloader.python.home.uv_project, *backups = cache_directory(arena, "projects");
    if (project && commands.install.count) {
        add_project_changes(plan, &commands);
        commands.backup = arena_printf(arena, "%s/%lld-%d", backups ? backups : temporary_directory(),
                                       (long long)time(NULL), getpid());
        struct strings words = {0};
        xstrings_add(arena, &words, "cp", "-R", path_in(arena, commands.backup, "."), project, NULL);
        add_command(plan, &commands.restore, words);
    }
    add_removal(plan, &commands.restore, true);
    add_installs(plan, &commands.restore, true, false);
    return commands;
}

void add_command_lines(struct plan *plan, const struct command_list *commands, struct strings *lines)
{
    for (size_t i = 0; i < commands->count; i++)
        strings_add(plan->arena, lines, downloader_command_text(&plan->downloader, &commands->items[i]));
}

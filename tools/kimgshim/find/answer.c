/* What both forms of output say about the answer. */
#include "advice/advice.h"
#include "base/util.h"
#include "host/secrets.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/download/uv_lock.h"
#include "kimgshim/find/find.h"

const char *candidate_pin(const struct find_question *question, const struct candidate *candidate)
{
    return candidate->wheel.requirement + strlen(question->wanted.name);
}

/* `uv add` saves an index only if it is given by one of its newer options. */
static const char *for_uv_add(struct arena *arena, const char *setting)
{
    const char *url = strchr(setting, '=');
    return starts_with(setting, "--extra-index-url=") ? arena_printf(arena, "--index%s", url)
           : starts_with(setting, "--index-url=")     ? arena_printf(arena, "--default-index%s", url)
                                                      : setting;
}

static void add_install(struct text *command, const struct find_question *question, const struct candidate *answer,
                        const char *options)
{
    struct arena *arena = question->arena;
    const struct library *home = &question->downloader.python.home;
    struct strings words = {0};
    bool adds = home->uv_project && !home->target;
    if (adds) {
        add_installer(command, home);
        text_add(command, " add --project");
        add_argument(command, "%s", home->uv_project);
        words = uv_lock_place(arena, home->uv_project, question->wanted.name, answer->wheel.published.version);
    } else {
        add_install_command(command, home);
    }
    const struct strings *settings = &question->index_files.settings;
    for (size_t i = 0; i < settings->count && home->manager != MANAGER_PIXI; i++)
        strings_add(arena, &words, adds ? for_uv_add(arena, settings->items[i]) : settings->items[i]);
    if (words.count)
        text_addf(command, " %s", downloader_command_text(&question->downloader, &words));
    text_add(command, options);
    add_argument(command, "%s%s%s", question->wanted.name, question->wanted.extras, candidate_pin(question, answer));
}

/* An installer leaves a package alone if its version fits, although the installed build may be another. pip's
 * --force-reinstall would also upgrade every dependency, so pip gets one command for the package and one for those. */
const char *install_command(const struct find_question *question, const struct candidate *answer)
{
    const struct python_environment *python = &question->downloader.python;
    const char *installed = installed_release(question->arena, python, question->wanted.name);
    bool replaces = installed && bounds_allow(candidate_pin(question, answer), installed) &&
                    python->home.manager != MANAGER_PIXI && !question->target;
    struct text command = {0};
    if (replaces && !python->uv) {
        add_install(&command, question, answer, " --force-reinstall --no-deps");
        text_add(&command, " && ");
    }
    add_install(&command, question, answer,
                replaces && python->uv ? arena_printf(question->arena, " --reinstall-package %s", question->wanted.name)
                                       : "");
    return text_to_arena(question->arena, &command);
}

struct strings assumed_releases(const struct find_question *question, const struct candidate *answer)
{
    struct strings versions = {0};
    for (size_t i = 0; i < question->count && &question->candidates[i] != answer; i++)
        if (!question->candidates[i].verdicts)
            xstrings_add(question->arena, &versions, question->candidates[i].wheel.published.version, NULL);
    return versions;
}

struct strings warnings_of(const struct find_question *question, const struct candidate *answer)
{
    struct arena *arena = question->arena;
    const struct python_environment *python = &question->downloader.python;
    struct strings warnings = answer ? conflicts_with_installed(question, answer) : (struct strings){0};
    warn_of_arm_gpus(&question->downloader, &question->gpus, "find", &warnings);
    if (answer && python->home.uv_project && strstr(install_command(question, answer), "--find-links"))
        xstrings_add(arena, &warnings, "uv add does not save --find-links; put it under [tool.uv] in pyproject.toml",
                     NULL);
    if (answer && strstr(install_command(question, answer), SECRET_MASK))
        xstrings_add(arena, &warnings,
                     "each " SECRET_MASK " in the command is a hidden part of a URL, which you must fill in", NULL);
    if (answer && !question->target)
        python_add_remarks(arena, python, &warnings);
    return warnings;
}

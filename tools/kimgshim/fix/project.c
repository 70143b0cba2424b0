/* The commands that make a uv project keep a plan, since `uv run` puts the locked releases back. Only the project's
 * own requirements are pinned in pyproject.toml, so that nothing optional becomes required. The lock holds the rest. */
#include "base/files.h"
#include "base/util.h"
#include "catalog/torch_wheels.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/fix/plan.h"

enum {
    SETTINGS_SIZE_LIMIT = 1 << 20
};

struct project_edit {
    struct plan *plan;
    struct command_list *commands;
    struct strings done; /* the edits of indexes so far */
};

static const char *path_of(const struct plan *plan, const char *file)
{
    return path_in(plan->arena, plan->downloader.python.home.uv_project, file);
}

static const char *text_of(const struct plan *plan, const char *file)
{
    const char *text = read_small_file(plan->arena, path_of(plan, file), SETTINGS_SIZE_LIMIT, NULL);
    return text ? text : "";
}

/* Whether the requirement is one through which the installed build came. */
static bool is_in_use(const struct plan *plan, const struct uv_requirement *line, const struct member *member)
{
    return same_string(line->name, member->name) && member->installed && is_below_project(line->file) &&
           marker_holds(line->marker, plan->downloader.python.markers, "") &&
           same_string(line->index, member->own_index) &&
           (!line->bounds || bounds_allow(line->bounds, version_of(member->installed)));
}

/* The lock also shows the marker of a source, and `uv add` replaces a requirement only if it is given its own. */
static const char *own_marker(const struct plan *plan, const struct uv_requirement *line)
{
    for (const char *at = text_of(plan, line->file); line->marker && (at = strpbrk(at, "\"'"));) {
        const char quote[] = {*at++, '\n', '\0'};
        struct requirement written;
        if (requirement_parse(plan->arena, arena_strndup(plan->arena, at, strcspn(at, quote)), &written) &&
            same_string(written.name, line->name) && written.marker && strpbrk(written.marker, "=<>"))
            return line->marker;
    }
    return NULL;
}

static bool is_first(struct project_edit *edit, const char *what, const char *file)
{
    const char *key = arena_printf(edit->plan->arena, "%s %s", what, file);
    return !strings_contain(&edit->done, key) && strings_add(edit->plan->arena, &edit->done, key);
}

/* "HOST/whl" for "https://USER@HOST/whl/cu128". */
static const char *parent_index(struct arena *arena, const char *index)
{
    const char *host = strstr(index, "://"), *login = strchr(index, '@');
    return parent_of(arena, login ? login + 1 : host ? host + strlen("://") : index);
}

/* If the project takes the package from another of PyTorch's variants, only that URL changes, and so its sources keep
 * their markers and extras. Returns whether that is so. */
static bool swap_variant(struct project_edit *edit, const struct member *member, const char *file)
{
    struct plan *plan = edit->plan;
    struct arena *arena = plan->arena;
    char *own = arena_strdup(arena, member->own_index);
    if (own && ends_with(own, "/"))
        own[strlen(own) - 1] = '\0';
    const char *index = member->planned->index, *old = own ? file_name_of(own) : "";
    if (!starts_with(old, "cu") || old[strspn(old, LOWER DIGITS)] ||
        !same_string(parent_index(arena, own), parent_index(arena, index)))
        return false;
    file = strstr(text_of(plan, file), arena_printf(arena, "/%s", old)) ? file : "pyproject.toml";
    struct strings words = {0};
    xstrings_add(arena, &words, "sed", "-i", arena_printf(arena, "/url *=/s|/%s\\b|/%s|", old, file_name_of(index)),
                 path_of(plan, file), NULL);
    if (is_first(edit, old, file))
        add_command(plan, edit->commands, words);
    return true;
}

/* `uv add` cannot make an index explicit, and one that is not would serve every package that it has a copy of. So the
 * table is written first. A URL that may be secret is left to `uv add`, which takes any login out. */
static const char *declare_index(struct project_edit *edit, const char *index, const char *file)
{
    struct plan *plan = edit->plan;
    struct arena *arena = plan->arena;
    const char *variant = file_name_of(index), *name = arena_printf(arena, "pytorch-%s", variant);
    const char *url = same_string(downloader_shown(&plan->downloader, index), index)
                          ? index
                          : path_in(arena, TORCH_OFFICIAL_INDEX, variant);
    if (is_first(edit, name, file) && !strstr(text_of(plan, file), arena_printf(arena, "name = \"%s\"", name))) {
        struct strings words = {0};
        xstrings_add(arena, &words, "sed", "-i", "-e", "$a [[tool.uv.index]]", "-e",
                     arena_printf(arena, "$a name = \"%s\"", name), "-e", arena_printf(arena, "$a url = \"%s\"", url),
                     "-e", "$a explicit = true", path_of(plan, file), NULL);
        add_command(plan, edit->commands, words);
        if (strchr(index, '@'))
            xstrings_addf(arena, &plan->notes,
                          "uv saves no login, so export UV_INDEX_PYTORCH_CU%s_USERNAME and _PASSWORD first",
                          variant + strlen("cu"));
    }
    return arena_printf(arena, "%s=%s", name, index);
}

/* `uv add` would save the indexes of the variables too, and it ties a package to an index only if it has just one. */
static void pin_in(struct project_edit *edit, const struct member *member, const struct uv_requirement *line,
                   bool moves)
{
    struct plan *plan = edit->plan;
    struct arena *arena = plan->arena;
    const char *named = moves && !swap_variant(edit, member, line->file)
                            ? declare_index(edit, member->planned->index, line->file)
                            : NULL;
    const char *marker = own_marker(plan, line), *pin = pin_of(plan, member, member->planned);
    struct strings words =
        uv_without(plan, (const char *[]){"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", NULL});
    xstrings_add(arena, &words, "add", "--frozen", "--project", plan->downloader.python.home.uv_project,
                 named ? "--index" : NULL, named, NULL);
    for (size_t i = 0; i < line->place.count; i++)
        strings_add(arena, &words, line->place.items[i]);
    /* Where other platforms or extras have other variants, a label would bind them too. */
    if (member->own_index && !named)
        pin = arena_printf(arena, "%s==%s", member->name, public_version(arena, version_of(member->planned)));
    xstrings_addf(arena, &words, "%s%s%s", pin, marker ? "; " : "", marker ? marker : "");
    add_command(plan, edit->commands, words);
    if (same_string(line->name, member->name) && line->bounds &&
        !bounds_allow(line->bounds, version_of(member->planned)))
        xstrings_addf(arena, &plan->notes, "in %s, %s takes the place of %s%s", line->file, pin, line->name,
                      line->bounds);
}

/* A source applies only to a requirement of the project's own, so the package joins one that brings it in. */
static void pin_beside_dependant(struct project_edit *edit, const struct member *member)
{
    struct plan *plan = edit->plan;
    for (size_t i = 0; i < plan->declared.count; i++) {
        const struct uv_requirement *line = &plan->declared.items[i];
        struct member *dependant = line->name ? member_named(plan, line->name) : NULL;
        if (!dependant || !is_in_use(plan, line, dependant) || dependant->is_project)
            continue;
        clear_needed(plan);
        mark_needed(plan, dependant, dependant->extras);
        if (member->needed) {
            pin_in(edit, member, line, true);
            return;
        }
    }
}

/* All requirements are changed before the lock, since the states between may have no solution. */
void add_project_changes(struct plan *plan, struct plan_commands *commands)
{
    struct arena *arena = plan->arena;
    struct project_edit edit = {plan, .commands = &commands->project};
    const char *project = plan->downloader.python.home.uv_project;
    struct strings lock = uv_without(plan, (const char *[]){NULL}), sync = uv_without(plan, (const char *[]){NULL});
    xstrings_add(arena, &lock, "lock", "--project", project, NULL);
    bool installs_itself = false;
    FOR_MEMBERS (plan, member) {
        installs_itself |= member->is_project;
        if (!member_changes(member) || member->planned == member->again)
            continue;
        bool moves = !same_string(member->planned->index, member->own_index), is_declared = false;
        for (size_t i = 0; i < plan->declared.count; i++) {
            if (is_in_use(plan, &plan->declared.items[i], member)) {
                pin_in(&edit, member, &plan->declared.items[i], moves);
                is_declared = true;
            }
        }
        if (!is_declared && moves)
            pin_beside_dependant(&edit, member);
        else if (!is_declared && (member->has_code || is_bounded(member)))
            xstrings_addf(arena, &lock, "--upgrade-package=%s; sys_platform == \"linux\"",
                          pin_of(plan, member, member->planned));
    }
    add_command(plan, &commands->project, lock);
    xstrings_add(arena, &sync, "sync", "--inexact", "--project", project, NULL);
    if (installs_itself) /* its installed copy lists the old requirements */
        add_command(plan, &commands->finish, sync);
}

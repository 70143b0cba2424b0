#include "kimgshim/download/uv_lock.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/common/requirement.h"
#include "kimgshim/download/packages.h"

enum {
    LOCK_SIZE_LIMIT = 64 << 20
};

static char *read_lock(struct arena *arena, const char *project)
{
    return read_small_file(arena, path_in(arena, project, "uv.lock"), LOCK_SIZE_LIMIT, NULL);
}

/* The text from after `start` to the next quotation mark; or NULL. */
static const char *quoted_after(struct arena *arena, const char *text, const char *start)
{
    const char *found = text ? strstr(text, start) : NULL;
    return found ? arena_strndup(arena, found + strlen(start), strcspn(found + strlen(start), "\"'")) : NULL;
}

/* The version that the lock has for the package from that index; or NULL. */
static const char *locked_version(struct arena *arena, const char *lock, const char *name, const char *index)
{
    const char *start = arena_printf(arena, "\nname = \"%s\"\n", name);
    for (const char *entry = lock; (entry = strstr(entry + 1, start));)
        if (same_string(quoted_after(arena, entry, "registry = \""), index))
            return quoted_after(arena, entry, "version = \"");
    return NULL;
}

/* Where extras choose among indexes, the installed build shows which was chosen. Without one, a CPU build is the last
 * that a question about a GPU can mean. */
static int preference_for(const char *version, const struct python_package *installed)
{
    return installed && same_release(version, installed->version) ? 2 : !version || !ends_with(version, "+cpu");
}

struct lock_position {
    const char *member; /* the workspace member whose entry is being read, or NULL */
    const char *file, *group;
    bool in_metadata, in_groups;
};

/* The lock adds the extra to the marker, as in "sys_platform == 'linux' and extra == 'gpu'". */
static const char *without_extra(struct arena *arena, const char *marker)
{
    struct text rest = {0};
    for (const char *at = marker, *extra; at && *at;
         at = extra ? strchr(extra + strlen("extra == '"), '\'') + 1 : NULL) {
        extra = strstr(at, "extra == '");
        extra = extra && strchr(extra + strlen("extra == '"), '\'') ? extra : NULL;
        text_add_bytes(&rest, at, extra ? (size_t)(extra - at) : strlen(at));
        if (extra && ends_with(text_str(&rest), " and "))
            text_truncate(&rest, rest.length - strlen(" and "));
    }
    const char *text = text_to_arena(arena, &rest);
    return *text ? text : NULL;
}

/* `entry` is NULL for the member itself. */
static struct uv_requirement requirement_at(struct arena *arena, struct lock_position at, bool is_workspace,
                                            const char *entry)
{
    const char *extra = quoted_after(arena, entry, "extra == '"), *marker = entry ? strstr(entry, "marker = \"") : NULL;
    marker = marker ? strchr(marker, '"') + 1 : NULL;
    struct uv_requirement line = {
        .name = quoted_after(arena, entry, "{ name = \""),
        .bounds = quoted_after(arena, entry, "specifier = \""),
        .marker = marker ? without_extra(arena, arena_strndup(arena, marker, strcspn(marker, "\""))) : NULL,
        .index = quoted_after(arena, entry, ", index = \""),
        .file = at.file,
    };
    if (is_workspace)
        xstrings_add(arena, &line.place, "--package", at.member, NULL);
    if (extra || at.group)
        xstrings_add(arena, &line.place, extra ? "--optional" : "--group", extra ? extra : at.group, NULL);
    return line;
}

/* Splits the text in place. It may be NULL. */
static struct uv_requirements requirements_in(struct arena *arena, char *rest)
{
    bool is_workspace = rest && strstr(rest, "\nmembers = [");
    struct lock_position at = {0};
    struct uv_requirements list = {0};
    for (const char *name = NULL; rest;) {
        const char *line = strsep(&rest, "\n"), *entry = strstr(line, "{ name = \"");
        if (starts_with(line, "name = ")) {
            name = quoted_after(arena, line, "\"");
            at = (struct lock_position){0};
        } else if (starts_with(line, "source = { virtual") || starts_with(line, "source = { editable")) {
            const char *directory = quoted_after(arena, line, "\"");
            at.member = name;
            at.file = same_string(directory, ".") ? "pyproject.toml" : path_in(arena, directory, "pyproject.toml");
            ARENA_APPEND(arena, list.items, list.count, requirement_at(arena, at, is_workspace, NULL));
        } else if (*line == '[') {
            at.in_metadata = starts_with(line, "[package.metadata");
            at.in_groups = starts_with(line, "[package.metadata.requires-dev");
        } else if (at.in_groups && !is_in(*line, " ]")) {
            at.group = arena_strndup(arena, line, strcspn(line, " "));
        }
        if (at.member && at.in_metadata && entry)
            ARENA_APPEND(arena, list.items, list.count, requirement_at(arena, at, is_workspace, entry));
    }
    return list;
}

struct uv_requirements uv_lock_requirements(struct arena *arena, const char *project)
{
    return requirements_in(arena, read_lock(arena, project));
}

/* A requirement with a source is listed once for each index. */
void uv_lock_sources(struct arena *arena, const struct python_environment *python, json_t *sources)
{
    const char *lock = read_lock(arena, python->home.uv_project);
    const struct python_package *packages = packages_list(arena, &python->sites, ".dist-info");
    struct uv_requirements list = requirements_in(arena, arena_strdup(arena, lock));
    for (size_t i = 0; i < list.count; i++) {
        const struct uv_requirement *line = &list.items[i];
        if (!line->index || !marker_holds(line->marker, python->markers, ""))
            continue;
        const char *other = json_string_value(json_object_get(sources, line->name));
        const struct python_package *installed = package_named(packages, line->name);
        if (!other || preference_for(locked_version(arena, lock, line->name, line->index), installed) >
                          preference_for(locked_version(arena, lock, line->name, other), installed))
            json_object_set_new(sources, line->name, json_string(line->index));
    }
}

struct strings uv_lock_place(struct arena *arena, const char *project, const char *package, const char *version)
{
    struct uv_requirements list = uv_lock_requirements(arena, project);
    struct strings best = {0};
    /* 1 for any member, 2 for the root, 3 for a requirement on the package, 4 for one that excludes the version. */
    for (size_t i = 0, best_rank = 0; i < list.count; i++) {
        const struct uv_requirement *line = &list.items[i];
        size_t rank = !line->name                        ? 1 + same_string(line->file, "pyproject.toml")
                      : same_string(line->name, package) ? 3 + (line->bounds && !bounds_allow(line->bounds, version))
                                                         : 0;
        best = rank > best_rank ? line->place : best;
        best_rank = rank > best_rank ? rank : best_rank;
    }
    return best;
}

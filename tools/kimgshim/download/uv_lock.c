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

/* Each requirement with a source is listed as { name = "ops", marker = "...", index = "URL" }, once for each index. */
void uv_lock_sources(struct arena *arena, const struct python_environment *python, json_t *sources)
{
    const char *lock = read_lock(arena, python->home.uv_project);
    const struct python_package *packages = packages_list(arena, &python->sites, ".dist-info");
    for (char *rest = arena_strdup(arena, lock); rest;) {
        const char *line = strsep(&rest, "\n"), *index = quoted_after(arena, line, ", index = \"");
        const char *name = quoted_after(arena, line, "{ name = \""), *marker = strstr(line, "marker = \"");
        if (!index || !name)
            continue;
        marker = marker ? strchr(marker, '"') + 1 : NULL;
        const char *extra = quoted_after(arena, marker, "extra == '");
        if (marker && !marker_holds(arena_strndup(arena, marker, strcspn(marker, "\"")), python->markers,
                                    extra ? arena_printf(arena, "[%s]", extra) : ""))
            continue;
        const char *other = json_string_value(json_object_get(sources, name));
        const struct python_package *installed = package_named(packages, name);
        if (!other || preference_for(locked_version(arena, lock, name, index), installed) >
                          preference_for(locked_version(arena, lock, name, other), installed))
            json_object_set_new(sources, name, json_string(index));
    }
}

struct lock_position {
    const char *member; /* the workspace member whose entry is being read, or NULL */
    const char *group;
    bool in_metadata, in_groups;
};

static struct strings options_for(struct arena *arena, struct lock_position at, bool is_workspace, const char *entry)
{
    struct strings options = {0};
    const char *extra = quoted_after(arena, entry, "extra == '");
    if (is_workspace)
        xstrings_add(arena, &options, "--package", at.member, NULL);
    if (extra || at.group)
        xstrings_add(arena, &options, extra ? "--optional" : "--group", extra ? extra : at.group, NULL);
    return options;
}

struct strings uv_lock_place(struct arena *arena, const char *project, const char *package, const char *version,
                             bool *is_required)
{
    char *rest = read_lock(arena, project);
    bool is_workspace = rest && strstr(rest, "\nmembers = [");
    const char *start = arena_printf(arena, "{ name = \"%s\"", package), *name = NULL;
    struct lock_position at = {0};
    struct strings best = {0};
    /* 1 for any member, 2 for the root, 3 for a requirement on the package, 4 for one that excludes the version. */
    for (int best_rank = 0; rest;) {
        const char *line = strsep(&rest, "\n"), *entry = NULL;
        int rank = 0;
        if (starts_with(line, "name = ")) {
            name = quoted_after(arena, line, "\"");
            at = (struct lock_position){0};
        } else if (starts_with(line, "source = { virtual") || starts_with(line, "source = { editable")) {
            at.member = name;
            rank = strstr(line, "\".\"") ? 2 : 1;
        } else if (*line == '[') {
            at.in_metadata = starts_with(line, "[package.metadata");
            at.in_groups = starts_with(line, "[package.metadata.requires-dev");
        } else if (at.in_groups && !is_in(*line, " ]")) {
            at.group = arena_strndup(arena, line, strcspn(line, " "));
        }
        if (at.in_metadata && (entry = strstr(line, start))) {
            const char *bounds = quoted_after(arena, entry, "specifier = \"");
            rank = bounds && !bounds_allow(bounds, version) ? 4 : 3;
        }
        if (at.member && rank > best_rank) {
            best_rank = rank;
            *is_required = rank >= 3;
            best = options_for(arena, at, is_workspace, entry);
        }
    }
    return best;
}

struct strings uv_lock_files(struct arena *arena, const char *project)
{
    struct strings files = {0};
    xstrings_add(arena, &files, "uv.lock", "pyproject.toml", NULL);
    for (char *rest = read_lock(arena, project); rest;) {
        const char *line = strsep(&rest, "\n");
        if (!starts_with(line, "source = { virtual") && !starts_with(line, "source = { editable"))
            continue;
        const char *file = path_in(arena, quoted_after(arena, line, "\""), "pyproject.toml");
        if (file && !is_in(*file, "./") && path_exists(path_in(arena, project, file)))
            strings_add(arena, &files, file);
    }
    return files;
}

/* Compares what a release requires with what is installed. */
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/download/packages.h"
#include "kimgshim/find/find.h"
#include "package/tree.h"

static const struct python_package *list_installed(struct arena *arena, const struct python_environment *python)
{
    return packages_list(arena, &python->sites, ".dist-info");
}

const char *installed_release(struct arena *arena, const struct python_environment *python, const char *name)
{
    const struct python_package *package = package_named(list_installed(arena, python), name);
    return package ? package->version : NULL;
}

static bool applies(const struct find_question *question, const char *line, const char *extras,
                    struct requirement *requirement)
{
    return requirement_parse(question->arena, line, requirement) &&
           marker_holds(requirement->marker, question->downloader.python.markers, extras);
}

/* Two ranges that overlap share a version that one of them names, or one just above it, or the lowest. */
static bool bounds_are_disjoint(struct arena *arena, const char *a, const char *b)
{
    for (char *rest = arena_printf(arena, "0,%s,%s", a, b), *bound; (bound = strsep(&rest, ","));) {
        bound += strspn(bound, "<>=!~");
        const char *named = arena_strndup(arena, bound, strlen(bound) - (ends_with(bound, ".*") ? 2 : 0));
        const char *versions[] = {named, arena_printf(arena, "%s.0.0.1", named)};
        for (size_t i = 0; i < COUNT_OF(versions); i++)
            if (release_is_valid(versions[i]) && bounds_allow(a, versions[i]) && bounds_allow(b, versions[i]))
                return false;
    }
    return true;
}

/* Adds each installed package that needs a release of `name` outside these bounds. */
static void add_stranded(const struct find_question *question, const struct python_package *installed, const char *name,
                         const char *bounds, struct strings *conflicts)
{
    struct requirement needed;
    for (const struct python_package *other = installed; other; other = other->next) {
        struct strings lines = package_requirements(question->arena, other);
        for (size_t i = 0; i < lines.count && !same_string(other->name, question->wanted.name); i++)
            if (applies(question, lines.items[i], "", &needed) && same_string(needed.name, name) &&
                bounds_are_disjoint(question->arena, needed.bounds, bounds))
                xstrings_addf(question->arena, conflicts,
                              "your %s %s requires %s%s, and may not work with this release", other->name,
                              other->version, name, needed.bounds);
    }
}

struct strings conflicts_with_installed(const struct find_question *question, const struct candidate *candidate)
{
    struct arena *arena = question->arena;
    const struct python_package *installed = list_installed(arena, &question->downloader.python);
    const char *name = question->wanted.name;
    struct strings conflicts = {0};
    struct requirement needed;
    for (size_t i = 0; i < candidate->wheel.requirements.count; i++) {
        if (!applies(question, candidate->wheel.requirements.items[i], question->wanted.extras, &needed))
            continue;
        const struct python_package *other = package_named(installed, needed.name);
        if (!other || same_string(other->name, name) || bounds_allow(needed.bounds, other->version))
            continue;
        xstrings_addf(arena, &conflicts, "it requires %s%s, so installing it replaces your %s %s", needed.name,
                      needed.bounds, other->name, other->version);
        add_stranded(question, installed, needed.name, needed.bounds, &conflicts);
    }
    add_stranded(question, installed, name, arena_printf(arena, "==%s", candidate->wheel.published.version),
                 &conflicts);
    const struct python_package *own = package_named(installed, name);
    const char *installer = own ? tree_read(&disk_tree, arena, own->path, "INSTALLER") : NULL;
    if (installer && starts_with(installer, "conda"))
        xstrings_addf(arena, &conflicts, "conda installed your %s; remove it with conda first", name);
    return conflicts;
}

/* Finds which of the Python packages that a build needs are not installed. pip fetches none of them for a build that
 * uses the environment itself, as an extension of PyTorch must. */
#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "host/premises.h"
#include "package/tree.h"

/* `name` is in lower case, with _ between its words. Returns the release of its record, or NULL. */
static const char *installed_release(struct arena *arena, const struct strings *sites, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < sites->count; i++) {
        struct strings records = directory_list(arena, sites->items[i], "", "-info");
        for (size_t k = 0; k < records.count; k++)
            if (strncasecmp(records.items[k], name, length) == 0 && records.items[k][length] == '-')
                return records.items[k] + length + 1;
    }
    return NULL;
}

static const char *name_in(struct arena *arena, const char *requirement)
{
    char *name = arena_strndup(arena, requirement, strspn(requirement, LOWER UPPER DIGITS "._-"));
    for (char *at = name; at && *at; at++)
        *at = is_in(*at, ".-") ? '_' : ascii_lower(*at);
    return name && is_in(*name, LOWER DIGITS) ? name : NULL;
}

/* The names in [build-system]'s `requires`, without those that have a marker. pip's default is setuptools. */
static struct strings required_names(struct arena *arena, const char *pyproject)
{
    struct strings names = {0};
    const char *at = pyproject ? strstr(pyproject, "[build-system]") : NULL;
    at = at ? strstr(at, "requires") : NULL;
    if (!at)
        strings_add(arena, &names, "setuptools");
    while (at && (at = strpbrk(at, "\"'#]")) && *at != ']') {
        const char *end = strchr(at + 1, *at == '#' ? '\n' : *at);
        const char *name = end && *at != '#' && !memchr(at, ';', (size_t)(end - at)) ? name_in(arena, at + 1) : NULL;
        if (name)
            strings_add(arena, &names, name);
        at = end ? end + 1 : NULL;
    }
    return names;
}

void premises_find_build_tools(struct arena *arena, const struct strings *sites, struct library *library)
{
    enum {
        SETUPTOOLS_WITH_WHEEL = 71 /* the first major release that makes wheels by itself throughout */
    };
    const char *file = library->source && *library->source == '/' ? library->source : NULL;
    struct strings needed = required_names(arena, tree_read(&disk_tree, arena, file, "pyproject.toml"));
    const char *setuptools = installed_release(arena, sites, "setuptools");
    if (strings_contain(&needed, "setuptools") && !strings_contain(&needed, "wheel") && setuptools &&
        major_of_version(setuptools) < SETUPTOOLS_WITH_WHEEL)
        strings_add(arena, &needed, "wheel");
    if (library->by_cmake && !strings_contain(&needed, "cmake") && !find_program(arena, "cmake"))
        strings_add(arena, &needed, "cmake");
    struct text lacking = {0};
    for (size_t i = 0; i < needed.count; i++)
        if (!installed_release(arena, sites, needed.items[i]))
            text_addf(&lacking, "%s%s", lacking.length ? " " : "", needed.items[i]);
    const char *list = text_to_arena(arena, &lacking);
    library->premises.lacking_build_tools = list && *list ? list : NULL;
}

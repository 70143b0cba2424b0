/* Finds which of the Python packages that a build needs are not installed. pip fetches none of them for a build that
 * uses the environment itself, as an extension of PyTorch must. */
#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "host/premises.h"
#include "package/tree.h"

static struct strings records_in(struct arena *arena, const struct strings *sites)
{
    struct strings all = {0};
    for (size_t i = 0; i < sites->count; i++) {
        struct strings records = directory_list(arena, sites->items[i], "", "-info");
        for (size_t k = 0; k < records.count; k++)
            strings_add(arena, &all, records.items[k]);
    }
    return all;
}

/* `name` is in lower case, with _ between its words. Returns the release of its record, or NULL. */
static const char *installed_release(const struct strings *records, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < records->count; i++)
        if (strncasecmp(records->items[i], name, length) == 0 && records->items[i][length] == '-')
            return records->items[i] + length + 1;
    return NULL;
}

/* Appends the requirement as a word for a shell, if it is not met. Only a lower bound is compared, and never PyTorch's,
 * since the step must not replace that. */
static void add_if_lacking(struct arena *arena, struct text *out, const struct strings *records,
                           const char *requirement)
{
    char *name = arena_strndup(arena, requirement, strspn(requirement, LOWER UPPER DIGITS "._-"));
    for (char *at = name; at && *at; at++)
        *at = is_in(*at, ".-") ? '_' : ascii_lower(*at);
    if (!name || !is_in(*name, LOWER DIGITS) || same_string(name, "torch"))
        return;
    const char *release = installed_release(records, name), *bound = strstr(requirement, ">=");
    bound = bound ? bound + strspn(bound, ">= ") : NULL;
    if (!release)
        text_addf(out, " %s", name);
    else if (bound && version_is_before(release, bound))
        text_addf(out, " '%s>=%.*s'", name, (int)strspn(bound, DIGITS "."), bound);
}

/* [build-system]'s `requires`, without those that have a marker. pip's default is setuptools. */
static struct strings build_requirements(struct arena *arena, const char *pyproject)
{
    struct strings requirements = {0};
    const char *at = pyproject ? strstr(pyproject, "[build-system]") : NULL;
    at = at ? strstr(at, "requires") : NULL;
    if (!at)
        strings_add(arena, &requirements, "setuptools");
    while (at && (at = strpbrk(at, "\"'#]")) && *at != ']') {
        const char *end = strchr(at + 1, *at == '#' ? '\n' : *at);
        if (end && *at != '#' && !memchr(at, ';', (size_t)(end - at)))
            strings_add(arena, &requirements, arena_strndup(arena, at + 1, (size_t)(end - at - 1)));
        at = end ? end + 1 : NULL;
    }
    return requirements;
}

void premises_find_build_tools(struct arena *arena, const struct strings *sites, struct library *library)
{
    const char *source = library->source && *library->source == '/' ? library->source : NULL;
    struct strings requirements = build_requirements(arena, tree_read(&disk_tree, arena, source, "pyproject.toml"));
    struct strings records = records_in(arena, sites);
    struct text lacking = {0};
    for (size_t i = 0; i < requirements.count; i++)
        add_if_lacking(arena, &lacking, &records, requirements.items[i]);
    /* setuptools makes wheels by itself from release 70.1. */
    if (!library->by_cmake && !strstr(text_str(&lacking), " wheel") &&
        version_is_before(installed_release(&records, "setuptools"), "70.1"))
        add_if_lacking(arena, &lacking, &records, "wheel");
    if (library->by_cmake && !strstr(text_str(&lacking), " cmake") && !find_program(arena, "cmake"))
        add_if_lacking(arena, &lacking, &records, "cmake");
    const char *list = text_to_arena(arena, &lacking);
    library->premises.lacking_build_tools = list && *list ? list + 1 : NULL;
}

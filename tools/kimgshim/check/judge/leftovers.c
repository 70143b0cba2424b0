#include "kimgshim/check/judge/leftovers.h"

#include "advice/advice.h"
#include "base/util.h"
#include "catalog/exceptions.h"
#include "kimgshim/check/judge/links.h"
#include "kimgshim/check/judge/premises.h"
#include "kimgshim/check/judge/siblings.h"
#include "kimgshim/common/requirement.h"

#define REQUIRES "Requires-Dist:"

/* One of NVIDIA's wheels. */
struct candidate_wheel {
    const struct installed_package *package;
    const char *stem; /* its name without "-cu12" */
    bool used;
    bool has_library;   /* it is not only Python code, which the user's own program may import */
    bool has_main;      /* it owns the library that it is named for, such as libcudnn.so.9 */
    bool several;       /* it is in more than one site, and nothing shows which of them is used */
    const char *extras; /* those that its users ask for, as "[a,b][c]" */
};

/* The search in one environment. */
struct leftover_search {
    struct results *results;
    const char *environment;
    struct candidate_wheel *wheels;
    size_t count;
};

/* cuda-toolkit has only requirements, one for each extra. */
static bool is_nvidias_wheel(const struct installed_package *package)
{
    return package->whole_site && (starts_with(package->name, "nvidia-") || same_string(package->name, "cuda-toolkit"));
}

static struct candidate_wheel *wheel_named(const struct leftover_search *search, const char *name)
{
    for (size_t i = 0; i < search->count; i++)
        if (same_package(search->wheels[i].package->name, name))
            return &search->wheels[i];
    return NULL;
}

/* The same library for another CUDA release; one that is in use, if there is such a one. */
static const struct candidate_wheel *twin_of(const struct leftover_search *search, const struct candidate_wheel *wheel)
{
    const struct candidate_wheel *twin = NULL;
    for (const struct candidate_wheel *other = search->wheels; other < search->wheels + search->count; other++)
        if (other != wheel && same_string(other->stem, wheel->stem) && (!twin || other->used))
            twin = other;
    return twin;
}

/* Wheels whose names end in a CUDA release have the same paths. Returns such a twin if it is in use. */
static const struct candidate_wheel *overlapping_twin(const struct leftover_search *search,
                                                      const struct candidate_wheel *wheel)
{
    const struct candidate_wheel *twin = twin_of(search, wheel);
    bool overlaps = twin && twin->used && twin->package->version && !same_string(wheel->stem, wheel->package->name) &&
                    !same_string(twin->stem, twin->package->name);
    return overlaps ? twin : NULL;
}

/* Whether the wheel was installed over its twin, so that programs load its files in the twin's place. */
static bool overwrote_twin(const struct leftover_search *search, const struct candidate_wheel *wheel)
{
    const struct candidate_wheel *twin = overlapping_twin(search, wheel);
    return twin && !twin->has_main && (wheel->has_main || !twin->has_library);
}

static bool asks_for_extra(struct arena *arena, const char *extras, const char *marker)
{
    const char *name = marker ? strstr(marker, "extra ==") : NULL;
    name = name ? strpbrk(name, "'\"") : NULL;
    return !name || strstr(extras, arena_strndup(arena, name + 1, strcspn(name + 1, "'\""))) || strstr(extras, "all");
}

/* Marks what the package requires. Nothing records which extras the user chose, so callers ask for all of those. */
/* NOLINTNEXTLINE(misc-no-recursion): it recurses only when a wheel gains a use or an extra */
static void use_requirements(struct leftover_search *search, const struct installed_package *package,
                             const char *extras)
{
    struct arena *arena = search->results->arena;
    for (char *rest = arena_strdup(arena, package->requirements), *line; (line = strsep(&rest, "\n"));) {
        struct requirement wanted = {.extras = ""};
        const char *text = starts_with(line, REQUIRES) ? line + strlen(REQUIRES) : line;
        /* The name is all that can be read of a requirement with a URL. */
        if (strcasestr(text, "nvidia") || strcasestr(text, "cuda"))
            requirement_parse(arena, arena_strndup(arena, text, strcspn(text, "@")), &wanted);
        struct candidate_wheel *wheel = wheel_named(search, wanted.name);
        if (!wheel || !asks_for_extra(arena, extras, wanted.marker) ||
            (wheel->used && strstr(wheel->extras, wanted.extras)))
            continue;
        wheel->used = true;
        wheel->extras = arena_printf(arena, "%s%s", wheel->extras, wanted.extras);
        use_requirements(search, wheel->package, wheel->extras);
    }
}

static void use_wheel(struct leftover_search *search, struct candidate_wheel *wheel)
{
    wheel->used = true;
    use_requirements(search, wheel->package, "[all]");
}

/* Only pip's marks are trusted, since older releases of uv mark every package as requested. Otherwise a wheel may have
 * been installed for a program that opens it with dlopen, unless a twin shows that it was replaced. */
static bool may_be_wanted(const struct leftover_search *search, const struct candidate_wheel *wheel, bool twin_used)
{
    const struct candidate_wheel *twin = twin_of(search, wheel);
    if (wheel->several)
        return true;
    if (wheel->package->installer && starts_with(wheel->package->installer, "pip"))
        return wheel->package->requested;
    return !same_string(wheel->stem, "cuda-toolkit") && !(twin && (twin->used || !twin_used));
}

static struct candidate_wheel *owner_of(const struct leftover_search *search, const struct record *file)
{
    return same_string(file->environment, search->environment) ? wheel_named(search, file->library.package) : NULL;
}

/* Marks a wheel that a file in use links, and returns whether there was one. A package's link is met by a wheel in use
 * that has that name. A sibling build does not count, since the one for the unused CUDA release links the leftovers. */
static bool use_link(struct leftover_search *search)
{
    struct results *results = search->results;
    struct strings by_packages = {0}, by_others = {0}, present = {0};
    const struct record *file;
    for (size_t i = 0; (file = results_file(results, i)); i++) {
        const struct candidate_wheel *wheel = owner_of(search, file);
        if (!environments_meet(file->environment, search->environment) || (wheel && !wheel->used))
            continue;
        if (wheel)
            strings_add(results->arena, &present, link_name_of(file));
        for (size_t k = 0; !has_siblings(file) && k < file->links.needed.count; k++)
            strings_add(results->arena, file->library.package ? &by_packages : &by_others, file->links.needed.items[k]);
    }
    for (size_t i = 0; (file = results_file(results, i)); i++) {
        struct candidate_wheel *wheel = owner_of(search, file);
        const char *name = link_name_of(file);
        if (wheel && !wheel->used && !overwrote_twin(search, wheel) &&
            (file->loaded || strings_contain(&by_others, name) ||
             (strings_contain(&by_packages, name) && !strings_contain(&present, name)))) {
            use_wheel(search, wheel);
            return true;
        }
    }
    return false;
}

/* Removing a wheel deletes the files that it shares with its twin, so the twin is installed again. */
static const struct strings *removal_of(const struct leftover_search *search, const struct record *record)
{
    struct arena *arena = search->results->arena;
    struct library library = library_with_premises(arena, record);
    struct text names = {0}, twins = {0}, command = {0};
    for (const struct candidate_wheel *wheel = search->wheels; wheel < search->wheels + search->count; wheel++) {
        const struct candidate_wheel *twin = overlapping_twin(search, wheel);
        if (wheel->used || !wheel->has_library)
            continue;
        add_argument(&names, "%s", wheel->package->name);
        if (twin)
            add_argument(&twins, "%s==%s", twin->package->name, twin->package->version);
    }
    add_uninstall_command(&command, &library);
    text_append(&command, &names);
    if (twins.length) {
        text_add(&command, " && ");
        add_install_command(&command, &library);
        text_addf(&command, " %s --no-deps%s", uses_uv(&library) ? "--reinstall" : "--force-reinstall",
                  text_str(&twins));
    }
    struct strings steps = steps_of_install(
        arena, &library,
        twins.length ? "remove the leftovers, and then restore the files that they share with their twins"
                     : "remove the leftovers",
        text_to_arena(arena, &command));
    text_free(&twins);
    return arena_copy(arena, &steps, 1, sizeof steps);
}

/* False if there are none, or if what the environment requires is not known, as after `setup.py develop`. */
static bool list_wheels(struct leftover_search *search)
{
    struct results *results = search->results;
    struct arena *arena = results->arena;
    for (size_t i = 0; i < results->installed_count; i++) {
        const struct installed_package *package = &results->installed[i];
        if (!same_string(package->environment, search->environment))
            continue;
        if (ends_with(package->path, ".egg-link"))
            return false;
        struct candidate_wheel *copy = wheel_named(search, package->name);
        if (copy)
            copy->several = true;
        else if (is_nvidias_wheel(package))
            ARENA_APPEND(arena, search->wheels, search->count,
                         (struct candidate_wheel){package, name_without_cuda(arena, package->name), .extras = ""});
    }
    const struct record *file;
    for (size_t i = 0; search->count && (file = results_file(results, i)); i++) {
        struct candidate_wheel *wheel = owner_of(search, file);
        const char *word = wheel ? strrchr(wheel->stem, '-') : NULL;
        if (wheel)
            wheel->has_library = true;
        if (word && strcasestr(file_name_of(file->path), arena_printf(arena, "lib%s.so", word + 1)))
            wheel->has_main = true;
    }
    return search->count;
}

static void find_in(struct results *results, const char *environment)
{
    struct leftover_search search = {results, environment, NULL, 0};
    if (!list_wheels(&search))
        return;
    for (size_t i = 0; i < results->installed_count; i++)
        if (environments_meet(results->installed[i].environment, environment) &&
            !is_nvidias_wheel(&results->installed[i]))
            use_requirements(&search, &results->installed[i], "[all]");
    for (int twin_used = 0; twin_used < 2; twin_used++) {
        for (size_t i = 0; i < search.count; i++)
            if (may_be_wanted(&search, &search.wheels[i], twin_used))
                use_wheel(&search, &search.wheels[i]);
        while (use_link(&search))
            continue;
    }
    const struct strings *removal = NULL;
    for (size_t i = 0; i < results->record_count; i++) {
        struct record *record = &results->records[i];
        const struct candidate_wheel *wheel = owner_of(&search, record);
        if (!wheel || wheel->used || record->named)
            continue;
        record->removal = removal = removal ? removal : removal_of(&search, record);
        record->unused = !overwrote_twin(&search, wheel);
    }
}

void leftovers_find(struct results *results)
{
    for (size_t i = 0; i < results->environments.count; i++)
        find_in(results, results->environments.items[i]);
}

/* A report may come from anyone, so its mangled names are checked before they are demangled. */
#include "kimgshim/common/demangle_check.h"
#include "base/util.h"
#include "kimgshim/report/merge.h"

static void note_name(const json_t *tried, struct arena *arena, struct strings *untried, const char *name)
{
    if (name && starts_with(name, "_Z") && !json_object_get(tried, name))
        strings_add(arena, untried, name);
}

static struct strings list_untried(const json_t *tried, struct arena *arena, const struct report *report)
{
    struct strings untried = {0};
    for (size_t number = 0; number < report->finding_count; number++) {
        const struct finding *finding = &report->findings[number];
        note_name(tried, arena, &untried, finding->kernel);
        note_name(tried, arena, &untried, finding->symbol);
        for (size_t i = 0; i < finding->candidates.count; i++)
            note_name(tried, arena, &untried, finding->candidates.items[i]);
        for (size_t i = 0; i < finding->stack_depth; i++)
            note_name(tried, arena, &untried, finding->stack[i].function);
    }
    return untried;
}

bool demangle_check_report(json_t **tried, struct arena *arena, const struct report *report)
{
    struct strings untried = list_untried(*tried, arena, report);
    /* A name with a slash is refused. No real name has one, and redacting a path in it would change the name that was
     * checked. */
    for (size_t i = 0; i < untried.count; i++)
        if (strchr(untried.items[i], '/'))
            return false;
    if (arena->exhausted || demangle_check(untried.items, untried.count) < untried.count)
        return false;
    if (!*tried)
        *tried = json_object();
    for (size_t i = 0; i < untried.count; i++)
        json_object_set_new_nocheck(*tried, untried.items[i], json_null());
    return true;
}

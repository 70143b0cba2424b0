#include "findings/affected.h"

#include "findings/judged.h"

struct library_scan {
    struct arena *arena;
    struct report *report;
    const struct target *target;
    struct deadline deadline;
    uint64_t budget;
};

/* Returns whether a finding names the library. */
static bool update_findings(const struct library_scan *scan, const struct judged_library *library)
{
    bool named = false;
    for (size_t i = 0; i < scan->report->finding_count; i++) {
        struct finding *finding = &scan->report->findings[i];
        if (finding->origin != ORIGIN_LIBRARY || finding->target.sm != scan->target->sm ||
            !same_string(finding->library.path, library->path))
            continue;
        named = true;
        if (finding->library.state == LIBRARY_UNKNOWN)
            finding->library.state = library_overall_state(&library->verdict);
    }
    return named;
}

static void add_affected(const struct library_scan *scan, const struct affected *affected)
{
    ARENA_APPEND(scan->arena, scan->report->affected, scan->report->affected_count, *affected);
}

static void scan_object(struct library_scan *scan, const struct object *object)
{
    struct judged_library *library = library_judged(object, scan->target, scan->deadline);
    if (!library || !library->path)
        return;
    bool named = update_findings(scan, library);
    if (!library->verdict.modules_missing || (!named && library_gaps_are_expected(library)))
        return;
    const struct affected *affected = library_count(library, object, scan->target, scan->deadline, &scan->budget);
    if (!affected)
        add_affected(scan, &(struct affected){.path = library->path,
                                              .sm = scan->target->sm,
                                              .modules = library->verdict.modules_missing});
    else if (affected->count || !affected->count_complete)
        add_affected(scan, affected);
}

static bool is_first_of_its_gpu(const struct report *report, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (report->findings[i].device.sm == report->findings[index].device.sm)
            return false;
    return true;
}

void libraries_scan(struct arena *arena, struct report *report, struct deadline deadline)
{
    struct object_list loaded = objects_list(arena);
    for (size_t i = 0; i < report->finding_count; i++) {
        struct library_scan scan = {arena, report, &report->findings[i].target, deadline, NAMING_BUDGET};
        size_t count = is_first_of_its_gpu(report, i) ? loaded.count : 0;
        for (size_t number = 0; number < count && !deadline_has_passed(deadline); number++)
            scan_object(&scan, &loaded.items[number]);
    }
    report->scan_unfinished = deadline_has_passed(deadline);
    for (size_t i = 0; report->scan_unfinished && i < report->affected_count; i++)
        report->affected[i].count_complete = false;
}

#include "ending/suspects.h"

#include "advice/advice.h"
#include "findings/emit.h"
#include "findings/judged.h"
#include "package/identify.h"
#include "track/devices.h"
#include "track/progress.h"
#include "track/starters.h"

enum {
    SEARCH_MS = 3000 /* a failing program waits this long at most for its libraries to be read */
};

static _Atomic(struct stored_finding *) latest;

void suspects_note(struct stored_finding *stored)
{
    if (!stored || stored->disposition != DISPOSITION_DEFER)
        return;
    stored->time = time_of_day();
    latest = stored;
}

struct stored_finding *suspects_latest(void)
{
    struct stored_finding *stored = latest;
    return stored && !progress_since(stored->time) ? stored : NULL;
}

void suspects_forget(void)
{
    latest = NULL;
}

bool suspects_exist(void)
{
    return suspects_latest() || starters_next_unproven(&(size_t){0});
}

static void emit_suspect(struct finding finding)
{
    finding.suspected = true;
    finding.severity = SEVERITY_WARNING;
    finding_judge(&finding);
    emit(&finding, message_deadline());
}

void suspects_of_error(const char *call, int error, const char *error_name)
{
    struct arena arena = {0};
    struct object_list loaded = objects_list(&arena);
    const struct report *machine = devices_known();
    int load_error = error == ERROR_UNKNOWN ? ERROR_NO_JIT_COMPILER : error;
    for (const struct device *device = machine->devices; device < machine->devices + machine->device_count; device++) {
        struct target target = device_target(device);
        for (size_t i = 0; i < loaded.count && device_was_opened(device->index); i++) {
            const struct judged_library *library = library_judged(&loaded.items[i], &target, NO_DEADLINE);
            if (!library || !library->path)
                continue;
            struct finding finding = library_finding(library, device);
            finding.call = call;
            finding.error = error;
            finding.error_name = error_name;
            if (library->verdict.modules_missing && !library_gaps_are_expected(library) &&
                judge_module(&finding.module, &finding.target).error == load_error)
                emit_suspect(finding);
        }
    }
    arena_free(&arena);
}

/* Finds a library that has started its own runtime and cannot run. If there are several, the one with the most code is
 * taken, because the others are often its helpers. */
static const struct judged_library *starter_that_cannot_run(const struct device *device, struct deadline deadline)
{
    struct target target = device_target(device);
    const struct judged_library *best = NULL;
    size_t position = 0;
    for (const void *address; (address = starters_next_unproven(&position));) {
        struct object object;
        if (!object_at(address, &object))
            continue;
        const struct judged_library *library = library_judged(&object, &target, deadline);
        if (library && !library->optional && library->verdict.main_missing &&
            (!best || library->verdict.bytes > best->verdict.bytes))
            best = library;
    }
    return best;
}

/* If a call has failed in the library's package, that finding is used, because it has more facts. This holds even if
 * the program continued after that call. */
static struct finding best_evidence(struct arena *arena, const struct judged_library *library,
                                    const struct device *device)
{
    const struct stored_finding *stored = latest;
    const char *package = stored && stored->finding.device.sm == device->sm ? package_at(arena, library->path) : NULL;
    bool related = package && same_string(package_at(arena, stored->finding.library.path), package);
    return related ? stored->finding : library_finding(library, device);
}

void suspects_of_program(void)
{
    const struct stored_finding *stored = suspects_latest();
    if (stored) {
        emit_suspect(stored->finding);
        return;
    }
    const struct report *machine = devices_known();
    struct deadline deadline = deadline_in(SEARCH_MS);
    bool any_opened = false;
    for (size_t i = 0; i < machine->device_count; i++)
        any_opened |= device_was_opened((int)i);
    /* A program that has not chosen a GPU is about to use the first. */
    for (size_t i = 0; i < machine->device_count && !anything_printed(); i++) {
        struct arena arena = {0};
        const struct device *device = &machine->devices[i];
        bool in_use = any_opened ? device_was_opened(device->index) : i == 0;
        const struct judged_library *library = in_use ? starter_that_cannot_run(device, deadline) : NULL;
        struct finding finding = library ? best_evidence(&arena, library, device) : (struct finding){0};
        if (library && !arena.exhausted)
            emit_suspect(finding);
        arena_free(&arena);
    }
}

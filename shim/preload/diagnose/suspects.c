#include "diagnose/suspects.h"

#include "advice/advice.h"
#include "catalog/exceptions.h"
#include "diagnose/emit.h"
#include "diagnose/judged.h"
#include "package/identify.h"
#include "track/devices.h"
#include "track/progress.h"

enum {
    SEARCH_MS = 3000 /* a failing program waits this long at most for its libraries to be read */
};

static _Atomic(struct stored_finding *) latest;
static _Atomic(const void *) starter;

void suspects_note_starter(const void *address)
{
    starter = address;
}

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

/* The loaded libraries with device code, as they were judged for one GPU. */
struct library_list {
    const struct judged_library **items;
    size_t count;
    const struct judged_library *starter;
};

static struct library_list judge_loaded(struct arena *arena, const struct device *device, struct deadline deadline)
{
    struct object_list loaded = objects_list(arena);
    struct library_list list = {arena_alloc(arena, loaded.count, sizeof(const struct judged_library *)), 0, NULL};
    struct target target = device_target(device);
    for (size_t i = 0; list.items && i < loaded.count; i++) {
        const struct judged_library *library = library_judged(&loaded.items[i], &target, deadline);
        if (!library || !library->path)
            continue;
        list.items[list.count++] = library;
        if (object_holds(&loaded.items[i], starter))
            list.starter = library;
    }
    return list;
}

bool suspects_starter_has_code(void)
{
    struct object object;
    const struct judged_library *library =
        object_at(starter, &object) ? library_judged(&object, &(struct target){0}, deadline_in(SEARCH_MS)) : NULL;
    return library && library->path;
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
    const struct report *machine = devices_known();
    int load_error = error == ERROR_UNKNOWN ? ERROR_NO_JIT_COMPILER : error;
    for (const struct device *device = machine->devices; device < machine->devices + machine->device_count; device++) {
        if (!device_was_opened(device->index))
            continue;
        struct library_list libraries = judge_loaded(&arena, device, NO_DEADLINE);
        for (size_t i = 0; i < libraries.count; i++) {
            const struct judged_library *library = libraries.items[i];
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

static const char *package_of(struct arena *arena, const char *path)
{
    struct library identified = {.path = path};
    library_identify(arena, &identified);
    return identified.package;
}

/* Frameworks load libraries that only some GPUs or features use: an optional one, or a part of a package whose main
 * code runs here. `check` does not fail those either. */
static bool is_unused_on_purpose(struct arena *arena, const struct judged_library *library, struct library_list all)
{
    if (library_exceptions(library->path) & LIBRARY_OPTIONAL)
        return true;
    const char *package = package_of(arena, library->path);
    if (package_exception(package) != PACKAGE_ORDINARY)
        return true;
    for (size_t i = 0; package && library->verdict.for_other_gpus && i < all.count; i++) {
        const struct judged_library *other = all.items[i];
        bool runs = !other->verdict.main_missing && other->verdict.state != LIBRARY_UNKNOWN;
        if (runs && !library->verdict.multi_arch && same_string(package_of(arena, other->path), package))
            return true;
    }
    return false;
}

/* A library that has just started CUDA is known to be in use, and may refuse the GPU before there is a context. Of the
 * others, the one with the most code is taken, since the rest are often its helpers. */
static const struct judged_library *library_that_cannot_run(struct arena *arena, const struct device *device,
                                                            struct deadline deadline)
{
    struct library_list libraries = judge_loaded(arena, device, deadline);
    const struct judged_library *best = NULL;
    for (size_t i = 0; i < libraries.count && !deadline_has_passed(deadline); i++) {
        const struct judged_library *library = libraries.items[i];
        bool is_better = library == libraries.starter ||
                         (device_was_opened(device->index) &&
                          (!best || (best != libraries.starter && library->verdict.bytes > best->verdict.bytes)));
        if (library->verdict.main_missing && is_better && !is_unused_on_purpose(arena, library, libraries))
            best = library;
    }
    return best;
}

/* A failure in the library's own package says more than the library, even if the program went on after it. */
static struct finding best_evidence(struct arena *arena, const struct judged_library *library,
                                    const struct device *device)
{
    const struct stored_finding *stored = latest;
    const char *package = stored && stored->finding.device.sm == device->sm ? package_of(arena, library->path) : NULL;
    bool related = package && same_string(package_of(arena, stored->finding.library.path), package);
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
        const struct judged_library *library = in_use ? library_that_cannot_run(&arena, device, deadline) : NULL;
        struct finding finding = library ? best_evidence(&arena, library, device) : (struct finding){0};
        if (library && !arena.exhausted)
            emit_suspect(finding);
        arena_free(&arena);
    }
}

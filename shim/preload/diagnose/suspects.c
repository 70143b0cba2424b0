#include "diagnose/suspects.h"

#include "advice/advice.h"
#include "catalog/exceptions.h"
#include "diagnose/emit.h"
#include "diagnose/judged.h"
#include "package/identify.h"
#include "track/devices.h"
#include "track/progress.h"
#include "track/registry.h"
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

struct loaded_library {
    const struct object *object;
    const struct judged_library *judged; /* NULL if it has no device code, or could not be read */
    const char *package;
    bool identified;
};

/* The loaded libraries, as they were judged for one GPU. */
struct library_list {
    struct arena *arena;
    struct loaded_library *items;
    size_t count;
};

static struct library_list judge_loaded(struct arena *arena, const struct device *device, struct deadline deadline)
{
    struct object_list loaded = objects_list(arena);
    struct library_list list = {arena, arena_alloc(arena, loaded.count, sizeof *list.items), 0};
    struct target target = device_target(device);
    for (; list.items && list.count < loaded.count; list.count++) {
        const struct object *object = &loaded.items[list.count];
        const struct judged_library *judged = library_judged(object, &target, deadline);
        list.items[list.count] =
            (struct loaded_library){.object = object, .judged = judged && judged->path ? judged : NULL};
    }
    return list;
}

bool suspects_starter_has_code(void)
{
    struct object object;
    const struct judged_library *library = object_at(latest_starter(), &object)
                                               ? library_judged(&object, &(struct target){0}, deadline_in(SEARCH_MS))
                                               : NULL;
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
            const struct judged_library *library = libraries.items[i].judged;
            if (!library)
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

static const char *package_at(struct arena *arena, const char *path)
{
    struct library identified = {.path = path};
    library_identify(arena, &identified);
    return identified.package;
}

static const char *package_of(struct arena *arena, struct loaded_library *library)
{
    if (!library->identified)
        library->package = package_at(arena, object_path(arena, library->object));
    library->identified = true;
    return library->package;
}

static bool share_package(struct arena *arena, struct loaded_library *a, struct loaded_library *b)
{
    return package_of(arena, a) && same_string(package_of(arena, a), package_of(arena, b));
}

/* Frameworks load libraries that only some GPUs or features use: an optional one, or a part of a package whose other
 * code runs here. The parts of NVIDIA's libraries all need each other. */
static bool is_optional(struct library_list all, struct loaded_library *library)
{
    unsigned exceptions = library_exceptions(library->judged->path);
    if (exceptions & LIBRARY_OPTIONAL || package_exception(package_of(all.arena, library)) != PACKAGE_ORDINARY)
        return true;
    for (struct loaded_library *other = all.items;
         !(exceptions & LIBRARY_ALWAYS_PICKS) && other < all.items + all.count; other++)
        if (other->judged && !other->judged->verdict.main_missing && share_package(all.arena, library, other))
            return true;
    return false;
}

/* A library with a static runtime has not been used unless it, or another in its package, has started CUDA. One
 * with a shared runtime gives no such sign. */
static bool may_have_been_used(struct library_list all, struct loaded_library *library)
{
    if (may_have_started(library->object) || registrations_by(all.arena, library->object).count)
        return true;
    for (struct loaded_library *other = all.items; other < all.items + all.count; other++)
        if (may_have_started(other->object) && share_package(all.arena, library, other))
            return true;
    return false;
}

/* The library that last started CUDA comes first, and may refuse the GPU before there is a context. Of the others, the
 * one with the most code is taken, since the rest are often its helpers. */
static const struct judged_library *library_that_cannot_run(struct arena *arena, const struct device *device,
                                                            struct deadline deadline)
{
    struct library_list all = judge_loaded(arena, device, deadline);
    const struct judged_library *best = NULL;
    for (size_t i = 0; i < all.count && !deadline_has_passed(deadline); i++) {
        struct loaded_library *library = &all.items[i];
        bool is_starter = object_holds(library->object, latest_starter());
        if (!library->judged || !library->judged->verdict.main_missing ||
            !(is_starter || device_was_opened(device->index)) || is_optional(all, library))
            continue;
        if (is_starter)
            return library->judged;
        if ((!best || library->judged->verdict.bytes > best->verdict.bytes) && may_have_been_used(all, library))
            best = library->judged;
    }
    return best;
}

/* A failure in the library's own package says more than the library, even if the program went on after it. */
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
        const struct judged_library *library = in_use ? library_that_cannot_run(&arena, device, deadline) : NULL;
        struct finding finding = library ? best_evidence(&arena, library, device) : (struct finding){0};
        if (library && !arena.exhausted)
            emit_suspect(finding);
        arena_free(&arena);
    }
}

#include "diagnose/affected.h"

#include "base/files.h"
#include "catalog/libraries.h"
#include "track/devices.h"
#include "track/module_ref.h"
#include "track/registry.h"

enum {
    /* The bytes that one library scan may decompress to name kernels that no shared runtime registered. This much takes
     * a few milliseconds. */
    NAMING_BUDGET = 2 << 20
};

static struct judged_library *judged_libraries;

/* The key has no address, so that a library that is closed and opened again keeps its entry. */
static const char *key_of(struct arena *arena, const struct object *object, const struct target *target)
{
    return arena_printf(arena, "%u %d %zx %s", target->sm, target->jit_missing, (size_t)(object->end - object->start),
                        object->name);
}

static bool judge(struct judged_library *library, const struct object *object, const struct target *target)
{
    struct arena *arena = &library->arena;
    struct source file;
    uint64_t no_budget = 0;
    library->verdict.state = LIBRARY_UNKNOWN;
    /* An absolute name is used unresolved, because resolving costs more than finding that a library has no device
     * code. */
    const char *path = object->name[0] == '/' ? object->name : object_path(arena, object);
    if (path && object_open_file(object, path, &file)) {
        if (!judge_library(arena, &file, path, target, &no_budget, &library->verdict))
            arena->exhausted = true;
        source_close(&file);
    }
    if (library->verdict.state != LIBRARY_NO_CODE)
        library->path = object_path(arena, object);
    return !arena->exhausted;
}

struct judged_library *library_judged(const struct object *object, const struct target *target)
{
    struct arena arena = {0};
    struct judged_library *library = NULL;
    const char *key = key_of(&arena, object, target);
    if (key)
        HASH_FIND_STR(judged_libraries, key, library);
    if (!key || library) {
        arena_free(&arena);
        return library;
    }
    library = arena_alloc(&arena, 1, sizeof *library);
    if (library) {
        library->arena = arena;
        if (judge(library, object, target)) {
            HASH_ADD_KEYPTR(hh, judged_libraries, key, strlen(key), library);
            if (HASH_ADDED(library))
                return library;
        }
        arena = library->arena;
    }
    arena_free(&arena);
    return NULL;
}

static void add_missing(struct judged_library *library, const char *kernel)
{
    if (library->affected.count++ < AFFECTED_NAMES_KEPT)
        strings_add(&library->arena, &library->affected.kernels, kernel);
}

static bool is_missing_image(const struct registered_module *registered, const struct object *object,
                             const struct source *file, const struct target *target, bool *complete)
{
    struct arena scratch = {0};
    struct module module;
    const void *wrapper = registered_wrapper(registered);
    bool read = wrapper && module_read_through_file(&scratch, object, file, wrapper, &module);
    enum cause cause = read ? judge_module(&module, target).cause : CAUSE_UNKNOWN;
    arena_free(&scratch);
    *complete &= cause != CAUSE_UNKNOWN;
    return cause != CAUSE_NONE && cause != CAUSE_UNKNOWN;
}

/* Counts from a shared runtime's registrations, which name every kernel without decompression. False if the library
 * registered none. */
static bool count_registered(struct judged_library *library, const struct object *object, const struct source *file,
                             const struct target *target)
{
    bool any = false, all_missing = library->verdict.state == LIBRARY_MISSING && !library->verdict.modules_other;
    library->affected.count_complete = registry_complete();
    for (const struct registered_module *module = registry_modules(); module; module = module->hh.next) {
        const struct symbol_list *kernels = &module->symbols[SYMBOL_KERNEL];
        if (!object_holds(object, module->home) || !kernels->count)
            continue;
        any = true;
        if (all_missing || is_missing_image(module, object, file, target, &library->affected.count_complete))
            for (size_t i = 0; i < kernels->count; i++)
                add_missing(library, kernels->items[i].name);
    }
    return any;
}

static void count_by_decompressing(struct judged_library *library, const struct source *file,
                                   const struct target *target, uint64_t *budget)
{
    struct arena scratch = {0};
    struct library_verdict verdict = {0};
    bool judged =
        !library_is_multi_arch(library->path) && judge_library(&scratch, file, library->path, target, budget, &verdict);
    library->affected.count_complete = judged && verdict.missing_complete;
    for (size_t i = 0; judged && i < verdict.missing.count; i++)
        add_missing(library, verdict.missing.items[i]);
    arena_free(&scratch);
}

struct library_scan {
    const struct target *target;
    void (*visit)(struct judged_library *, void *);
    void *context;
    uint64_t budget;
};

static bool is_affected(const struct judged_library *library)
{
    const struct library_verdict *verdict = &library->verdict;
    return verdict->modules_missing &&
           (library->in_finding || verdict->state == LIBRARY_MISSING || !library_is_multi_arch(library->path));
}

static void count_missing(struct judged_library *library, const struct object *object, const struct target *target,
                          uint64_t *budget)
{
    struct source file;
    if (library->counted)
        return;
    library->affected = (struct affected){.path = library->path, .sm = target->sm};
    library->counted = true;
    if (!object_open_file(object, library->path, &file))
        return;
    if (!count_registered(library, object, &file, target))
        count_by_decompressing(library, &file, target, budget);
    source_close(&file);
}

void library_count(struct judged_library *library, const struct object *object, const struct target *target)
{
    count_missing(library, object, target, &(uint64_t){NAMING_BUDGET});
}

struct finding library_finding(const struct judged_library *library, const struct device *device)
{
    return (struct finding){
        .severity = SEVERITY_WARNING,
        .library = {.path = library->path, .state = library->verdict.state},
        .module = library->verdict.example,
        .module_is_typical = true,
        .device = *device,
        .target = device_target(device),
        .cause = library->verdict.cause,
    };
}

static bool scan_object(const struct object *object, void *context)
{
    struct library_scan *scan = context;
    struct judged_library *library = library_judged(object, scan->target);
    if (!library || !library->path || library->verdict.state == LIBRARY_NO_CODE)
        return false;
    if (is_affected(library))
        count_missing(library, object, scan->target, &scan->budget);
    scan->visit(library, scan->context);
    return false;
}

void libraries_visit(const struct target *target, void (*visit)(struct judged_library *library, void *context),
                     void *context)
{
    objects_visit(scan_object, &(struct library_scan){target, visit, context, NAMING_BUDGET});
}

struct affected_listing {
    struct arena *arena;
    struct report *report;
};

static void list_if_affected(struct judged_library *library, void *context)
{
    const struct affected_listing *listing = context;
    struct report *report = listing->report;
    if (!is_affected(library) || (library->affected.count_complete && !library->affected.count))
        return;
    struct affected *list = arena_grow(listing->arena, report->affected, report->affected_count, sizeof *list);
    if (!list)
        return;
    list[report->affected_count++] = library->affected;
    report->affected = list;
}

void libraries_list_affected(struct arena *arena, const struct target *target, struct report *report)
{
    libraries_visit(target, list_if_affected, &(struct affected_listing){arena, report});
}

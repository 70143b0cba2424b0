#include "diagnose/slow_jit.h"

#include "diagnose/locate.h"
#include "findings/emit.h"
#include "findings/judged.h"
#include "runtime/isolate.h"
#include "track/devices.h"
#include "track/handles.h"
#include "track/registry.h"

#define SECOND INT64_C(1000000000)
#define LONG_WAIT (10 * SECOND)

struct compiled_library {
    struct compiled_library *next;
    uintptr_t start;
    _Atomic int64_t time;
};

static _Atomic(struct compiled_library *) libraries;

struct jit_charge {
    const void *handle;
    const char *name;
    int64_t time;
};

/* Returns the library's total time, or 0 if memory ran out. */
static int64_t add_time(const struct object *object, int64_t time)
{
    struct compiled_library *fresh = NULL, *first = libraries;
    do {
        for (struct compiled_library *library = first; library; library = library->next) {
            if (library->start == object->start) {
                free(fresh);
                return library->time += time;
            }
        }
        if (!fresh && !(fresh = malloc(sizeof *fresh)))
            return 0;
        *fresh = (struct compiled_library){first, object->start, time};
    } while (!atomic_compare_exchange_strong(&libraries, &first, fresh));
    return time;
}

/* A static runtime up to 11.8 shows only the library, so the module then has no images. */
static bool find_compiled(struct arena *arena, const struct jit_charge *charge, struct module_ref *ref)
{
    struct load load;
    const char *kernel;
    if (load_find(arena, charge->handle, &load, &kernel))
        return !load.path && load_read(arena, &load, ref) && ref->module.format == MODULE_FATBIN;
    struct registrations registered = charge->name ? registrations_of(arena, charge->name) : (struct registrations){0};
    if (registered.count)
        return module_ref_read(arena, registered_wrapper(registered.items->handle), NULL, ref);
    *ref = (struct module_ref){.address = charge->name};
    module_ref_find_origin(arena, ref);
    return charge->name;
}

/* The driver compiles a library for each kind of GPU that is in use. */
static const struct device *device_without_machine_code(const struct module *module)
{
    const struct report *machine = devices_known();
    int current = module->image_count ? -1 : device_in_use(NULL);
    for (int i = 0; (size_t)i < machine->device_count; i++) {
        struct target target = device_target(&machine->devices[i]);
        struct verdict verdict = judge_module(module, &target);
        bool compiles = i == current || (verdict.cause == CAUSE_NONE && verdict.image->kind == IMAGE_PTX);
        if (compiles && !target.jit_forced && (device_was_opened(i) || !devices_opened()))
            return &machine->devices[i];
    }
    return NULL;
}

/* Without the module, the library's own file must show that it needs compiling. */
static bool needs_compiling(const struct object *object, struct finding *note)
{
    if (note->module.image_count)
        return true;
    const struct judged_library *library = library_judged(object, &note->target, NO_DEADLINE);
    if (library && library->verdict.state == LIBRARY_JIT)
        note->module = library->verdict.example;
    return library && (library->verdict.state == LIBRARY_JIT || library->verdict.state == LIBRARY_PARTIAL);
}

static void charge_library(void *context)
{
    const struct jit_charge *charge = context;
    struct arena arena = {0};
    struct module_ref ref;
    struct object object;
    bool found = devices_learn(NULL) && find_compiled(&arena, charge, &ref) && ref.origin == ORIGIN_LIBRARY &&
                 object_at(ref.address, &object);
    const struct device *device = found ? device_without_machine_code(&ref.module) : NULL;
    int64_t total = device ? add_time(&object, charge->time) : 0;
    if (total >= LONG_WAIT && total - charge->time < LONG_WAIT) {
        struct finding note = {.severity = SEVERITY_WARNING,
                               .jit_seconds = (unsigned)(total / SECOND),
                               .module = ref.module,
                               .device = *device,
                               .target = device_target(device)};
        describe_owner(&arena, &ref, &(struct stack){0}, &note);
        if (needs_compiling(&object, &note))
            emit_note(&note);
    }
    arena_free(&arena);
}

void charge_jit_time(const void *handle, const char *name)
{
    struct jit_charge charge = {handle, name, jit_time};
    jit_time = 0;
    if (handle)
        run_isolated(charge_library, &charge);
}

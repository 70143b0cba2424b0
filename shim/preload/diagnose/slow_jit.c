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
    atomic_bool noted;
};

static _Atomic(struct compiled_library *) libraries;

struct jit_charge {
    const void *handle;
    const char *name;
    struct compiled_library *library;
};

/* NULL if memory ran out. */
static struct compiled_library *library_at(uintptr_t start)
{
    struct compiled_library *fresh = NULL, *first = libraries;
    do {
        for (struct compiled_library *library = first; library; library = library->next) {
            if (library->start == start) {
                free(fresh);
                return library;
            }
        }
        if (!fresh && !(fresh = malloc(sizeof *fresh)))
            return NULL;
        *fresh = (struct compiled_library){.next = first, .start = start};
    } while (!atomic_compare_exchange_strong(&libraries, &first, fresh));
    return fresh;
}

/* A static runtime up to 11.8 shows only the library, so the module then has no images. */
static bool find_compiled(struct arena *arena, const struct jit_charge *charge, struct module_ref *ref)
{
    struct load load;
    const char *kernel;
    if (load_find(arena, charge->handle, &load, &kernel))
        return load_read(arena, &load, ref) && ref->module.format == MODULE_FATBIN;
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

static void print_note(void *context)
{
    const struct jit_charge *charge = context;
    struct arena arena = {0};
    struct module_ref ref;
    bool found = devices_learn(NULL) && find_compiled(&arena, charge, &ref) && ref.origin == ORIGIN_LIBRARY;
    const struct device *device = found ? device_without_machine_code(&ref.module) : NULL;
    if (device) {
        struct finding note = {.severity = SEVERITY_WARNING,
                               .jit_seconds = (unsigned)(charge->library->time / SECOND),
                               .module = ref.module,
                               .device = *device,
                               .target = device_target(device)};
        struct object owner = describe_owner(&arena, &ref, &(struct stack){0}, &note);
        if (needs_compiling(&owner, &note) && !atomic_exchange(&charge->library->noted, true))
            emit_note(&note);
    }
    arena_free(&arena);
}

/* The driver also enters its compiler for small questions, so this makes no system call until the wait is long. */
void charge_jit_time(const void *handle, const char *name)
{
    KEEP_ERRNO;
    int64_t time = jit_time;
    jit_time = 0;
    struct object_span home = {0};
    struct object object;
    if (!load_home(handle, &home) && name && object_at(name, &object))
        home.start = object.start;
    struct jit_charge charge = {handle, name, home.start ? library_at(home.start) : NULL};
    if (charge.library && (charge.library->time += time) >= LONG_WAIT && !charge.library->noted)
        run_isolated(print_note, &charge);
}

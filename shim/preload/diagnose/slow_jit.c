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

/* What leads to the code that was compiled. Any of the pointers may be NULL. */
struct jit_subject {
    const void *image, *handle;
    const char *name;  /* of a kernel or variable in the module */
    int64_t uncharged; /* time that its library's total lacks */
};

/* A runtime up to 11.8 may show only the library, and the module then has no images. In lazy mode it loads a module
 * when that library calls it. */
static bool find_compiled(struct arena *arena, const struct jit_subject *subject, struct module_ref *ref)
{
    struct load load;
    const char *kernel;
    if (subject->image)
        return module_ref_read(arena, subject->image, NULL, ref) && ref->module.format == MODULE_FATBIN;
    if (load_find(arena, subject->handle, &load, &kernel))
        return !load.path && load_read(arena, &load, ref) && ref->module.format == MODULE_FATBIN;
    struct registrations registered =
        subject->name ? registrations_of(arena, subject->name) : (struct registrations){0};
    if (registered.count)
        return module_ref_read(arena, registered_wrapper(registered.items->handle), NULL, ref);
    struct object caller;
    if (!subject->name && !(devices_load_lazily() && stack_private_caller(arena, &caller)))
        return false;
    *ref = (struct module_ref){.address = subject->name ? (const void *)subject->name : (const void *)caller.start};
    module_ref_find_origin(arena, ref);
    return true;
}

/* Without the module, the library's own file must show that it needs compiling. */
static bool needs_compiling(const struct object *object, struct finding *note)
{
    if (note->target.jit_forced)
        return false;
    if (note->module.image_count) {
        struct verdict verdict = judge_module(&note->module, &note->target);
        return verdict.cause == CAUSE_NONE && verdict.image->kind == IMAGE_PTX;
    }
    const struct judged_library *library = library_judged(object, &note->target, NO_DEADLINE);
    if (library && library->verdict.state == LIBRARY_JIT)
        note->module = library->verdict.example;
    return note->module.image_count;
}

static void note_if_long(void *context)
{
    const struct jit_subject *subject = context;
    const struct report *machine = devices_known();
    struct arena arena = {0};
    struct module_ref ref;
    struct object object;
    bool found =
        find_compiled(&arena, subject, &ref) && ref.origin == ORIGIN_LIBRARY && object_at(ref.address, &object);
    struct compiled_library *library = found ? library_at(object.start) : NULL;
    int64_t time = library ? library->time + subject->uncharged : 0;
    for (size_t i = 0; time >= LONG_WAIT && !library->noted && i < machine->device_count; i++) {
        struct finding note = {.severity = SEVERITY_WARNING,
                               .jit_seconds = (unsigned)(time / SECOND),
                               .module = ref.module,
                               .device = machine->devices[i],
                               .target = device_target(&machine->devices[i])};
        bool in_use = device_was_opened((int)i) || !devices_opened();
        if (in_use && needs_compiling(&object, &note) && !atomic_exchange(&library->noted, true)) {
            describe_owner(&arena, &ref, &(struct stack){0}, &note);
            emit_note(&note);
        }
    }
    arena_free(&arena);
}

/* The driver also enters its compiler for small questions, so this makes no system call until the wait is long. */
void charge_jit_time(const void *handle, const char *name)
{
    KEEP_ERRNO;
    int64_t time = jit_time.uncharged;
    jit_time.uncharged = 0;
    struct object_span home = {0};
    struct object object;
    if (!load_home(handle, &home) && name && object_at(name, &object))
        home.start = object.start;
    struct compiled_library *library = home.start ? library_at(home.start) : NULL;
    if (library && atomic_fetch_add(&library->time, time) + time >= LONG_WAIT && !library->noted)
        run_isolated(note_if_long, &(struct jit_subject){.handle = handle, .name = name});
}

void watch_jit_progress(void)
{
    int64_t now = deadline_in(0).nanoseconds;
    if (now - jit_time.examined < SECOND)
        return;
    jit_time.examined = now;
    run_isolated(note_if_long, &(struct jit_subject){.image = jit_time.image,
                                                     .handle = jit_time.handle,
                                                     .uncharged = jit_time.uncharged + now - jit_time.entered});
}

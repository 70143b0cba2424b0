#include "diagnose/locate.h"

#include "base/files.h"
#include "diagnose/kernel_name.h"
#include "findings/judged.h"
#include "host/cuda_api.h"
#include "loaded/peek.h"
#include "track/handles.h"
#include "track/link_inputs.h"
#include "track/registry.h"

/* Several modules may register the stub of one template. The best candidate is one that the driver refused, and then
 * one that the verdict rejects. */
static bool find_registered(struct arena *arena, const void *host, const struct target *target,
                            struct failed_module *failed_module)
{
    struct registrations registrations = registrations_of(arena, host);
    int best = -1;
    for (size_t i = 0; i < registrations.count; i++) {
        const struct registration *found = &registrations.items[i];
        const void *wrapper = registered_wrapper(found->handle);
        struct module_ref ref;
        if (!wrapper || !module_ref_read(arena, wrapper, NULL, &ref))
            continue;
        bool refused = wrappers_refused(arena, (uintptr_t)wrapper, (uintptr_t)wrapper + 1).count;
        int evidence = 2 * refused + !module_loads(&ref.module, target);
        if (evidence > best) {
            best = evidence;
            const char *name = peek_string(arena, found->symbols.items->name);
            *failed_module = (struct failed_module){ref, name, found->kind, .from_runtime = true};
        }
    }
    return best >= 0;
}

static bool find_loaded(struct arena *arena, const struct failure *failure, struct failed_module *failed_module)
{
    struct load load;
    if (!load_find(arena, failure->subject, &load, &failed_module->name))
        return false;
    if (failure->name) {
        failed_module->name = peek_string(arena, failure->name);
        failed_module->kind = failure->kind;
    }
    failed_module->from_runtime = load.wrapper;
    return load_read(arena, &load, &failed_module->ref);
}

static bool find_dropped(struct arena *arena, const struct failure *failure, const struct target *target,
                         struct failed_module *failed_module)
{
    const char *kernel = failure->error->number == ERROR_NOT_FOUND ? peek_string(arena, failure->name) : NULL;
    struct module_ref ref;
    if (!kernel || !link_input_dropped(arena, kernel, target, &ref))
        return false;
    *failed_module = (struct failed_module){ref, kernel, .dropped = true};
    return true;
}

/* When a module failed to load at start-up, static runtimes 12.8 and 12.9 pass the driver a kernel's stub as its
 * handle. */
static bool find_failed_earlier(struct arena *arena, struct stack *stack, const void *stub,
                                struct failed_module *failed_module)
{
    enum {
        MOST_TRIED = 64
    };
    struct object holder, caller;
    if (!object_at(stub, &holder) || name_suggests_multi_arch(holder.name))
        return false;
    struct wrapper_list refused = wrappers_refused(arena, holder.start, holder.end);
    if (!refused.count || !stack_direct_caller(stack, &caller) || caller.start != holder.start)
        return false;
    struct launch_hints hints = launch_hints_gather(arena, stack, stub);
    const char *kernel = NULL;
    for (size_t i = 0; i < refused.count && i < MOST_TRIED && !kernel; i++) {
        struct strings kernels = {0};
        struct module_ref ref;
        if (!module_ref_read(arena, refused.items[i], NULL, &ref))
            continue;
        kernel = module_ref_kernels(arena, &ref, &kernels) ? launch_hints_pick(&hints, &kernels) : NULL;
        *failed_module = (struct failed_module){
            ref, kernel, SYMBOL_KERNEL, .from_runtime = true, .typical = !kernel, .launch = true};
    }
    return failed_module->launch;
}

/* For a handle from a call that we do not wrap: if the calling library cannot run, its example module is used. */
static bool find_in_caller(struct arena *arena, struct stack *stack, const struct target *target,
                           struct failed_module *failed_module)
{
    struct object caller;
    const struct judged_library *library =
        stack_true_caller(stack, &caller) ? library_judged(&caller, target, NO_DEADLINE) : NULL;
    if (!library || !library->verdict.main_missing)
        return false;
    struct module_ref ref = {ORIGIN_LIBRARY, library->path, (const void *)caller.start,
                             .module = library->verdict.example};
    *failed_module = (struct failed_module){.typical = true};
    return module_ref_copy(arena, &ref, &failed_module->ref);
}

bool locate_failed_module(struct arena *arena, const struct failure *failure, struct stack *stack,
                          const struct target *target, struct failed_module *failed_module)
{
    *failed_module = (struct failed_module){0};
    if (failure->use == USE_LOAD)
        return module_ref_read(arena, failure->image, failure->path, &failed_module->ref);
    if (failure->api == API_RUNTIME && find_registered(arena, failure->subject, target, failed_module))
        return true;
    if (find_dropped(arena, failure, target, failed_module) || find_loaded(arena, failure, failed_module))
        return true;
    if (failure->error->ambiguous)
        return failure->api == API_DRIVER && find_failed_earlier(arena, stack, failure->subject, failed_module);
    return find_in_caller(arena, stack, target, failed_module);
}

/* A library can be opened from memory, or be deleted once it is open. */
static void name_if_not_on_disk(struct arena *arena, const struct object *owner, struct finding *finding)
{
    struct short_name soname = dynamic_soname(owner->dynamic);
    if (soname.text[0] && !path_exists(finding->library.path))
        finding->soname = arena_strdup(arena, soname.text);
}

struct object describe_owner(struct arena *arena, const struct module_ref *ref, struct stack *stack,
                             struct finding *finding)
{
    struct object owner = {.name = ""};
    finding->origin = ref->is_scratch ? ORIGIN_RUN_TIME : ref->origin;
    finding->library.path = ref->is_scratch ? NULL : ref->path;
    if (ref->origin == ORIGIN_LIBRARY ? !object_at(ref->address, &owner) : !stack_true_caller(stack, &owner))
        return (struct object){.name = ""};
    if (finding->origin == ORIGIN_RUN_TIME)
        finding->library.path = object_path(arena, &owner);
    if (finding->origin == ORIGIN_FILE)
        finding->loader = object_path(arena, &owner);
    else
        name_if_not_on_disk(arena, &owner, finding);
    return owner;
}

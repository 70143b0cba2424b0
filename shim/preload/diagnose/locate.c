#include "diagnose/locate.h"

#include "catalog/libraries.h"
#include "diagnose/affected.h"
#include "diagnose/kernel_name.h"
#include "host/cuda_api.h"
#include "runtime/peek.h"
#include "track/handles.h"
#include "track/registry.h"

/* Several modules may register the stub of one template. The best candidate is one that the driver refused, and then
 * one that the verdict rejects. */
static bool find_registered(struct arena *arena, const void *host, const struct target *target,
                            struct failed_module *failed_module)
{
    int best = -1;
    for (struct registration found = {0}; registry_next(host, &found);) {
        const void *wrapper = registered_wrapper(found.module);
        struct module_ref ref;
        if (!wrapper || !module_ref_read(arena, wrapper, NULL, &ref))
            continue;
        int evidence = 2 * wrapper_failed_to_load(wrapper) + (judge_module(&ref.module, target).cause != CAUSE_NONE);
        if (evidence > best) {
            best = evidence;
            *failed_module =
                (struct failed_module){ref, arena_strdup(arena, found.name), found.kind, .from_runtime = true};
        }
    }
    return best >= 0;
}

static bool find_loaded(struct arena *arena, const struct failure *failure, struct failed_module *failed_module)
{
    const struct load *load = load_of(arena, failure->subject, &failed_module->name);
    if (!load)
        return false;
    if (failure->name) {
        failed_module->name = peek_string(arena, failure->name);
        failed_module->kind = failure->kind;
    }
    failed_module->from_runtime = load->wrapper;
    return load_read(arena, load, &failed_module->ref);
}

static bool find_dropped(struct arena *arena, const struct failure *failure, struct failed_module *failed_module)
{
    const char *kernel = failure->error->number == ERROR_NOT_FOUND ? peek_string(arena, failure->name) : NULL;
    const struct module_ref *ref = kernel ? dropped_input_with(kernel) : NULL;
    if (!ref)
        return false;
    *failed_module = (struct failed_module){.name = kernel, .dropped = true};
    return module_ref_copy(arena, ref, &failed_module->ref);
}

struct failed_load_search {
    struct arena *arena;
    const struct stack *stack;
    const void *stub;
    struct launch_hints hints;
    size_t tried;
    struct failed_module *failed_module;
};

static bool holds_launched_kernel(const struct load *load, void *context)
{
    enum {
        MOST_TRIED = 64
    };
    struct failed_load_search *search = context;
    struct strings kernels = {0};
    struct module_ref ref;
    if (!load_read(search->arena, load, &ref))
        return false;
    if (search->tried++ == 0)
        launch_hints_gather(search->arena, search->stack, search->stub, &search->hints);
    const char *kernel =
        module_ref_kernels(search->arena, &ref, &kernels) ? launch_hints_pick(&search->hints, &kernels) : NULL;
    *search->failed_module =
        (struct failed_module){ref, kernel, SYMBOL_KERNEL, .from_runtime = true, .typical = !kernel, .launch = true};
    return kernel || search->tried == MOST_TRIED;
}

/* When a module failed to load at start-up, static runtimes 12.8 and 12.9 pass the driver a kernel's stub as its
 * handle. */
static bool find_failed_earlier(struct arena *arena, const struct stack *stack, const void *stub,
                                struct failed_module *failed_module)
{
    struct object caller;
    struct failed_load_search search = {arena, stack, stub, .failed_module = failed_module};
    if (stack_direct_caller(stack, &caller) && object_holds(&caller, stub) && !library_is_multi_arch(caller.name))
        loads_visit_failed(&caller, holds_launched_kernel, &search);
    return search.tried;
}

/* For a handle from a call that we do not wrap: if the calling library cannot run, its example module is used. */
static bool find_in_caller(struct arena *arena, const struct stack *stack, const struct target *target,
                           struct failed_module *failed_module)
{
    struct object caller;
    const struct judged_library *library = stack_true_caller(stack, &caller) ? library_judged(&caller, target) : NULL;
    if (!library || library->verdict.state != LIBRARY_MISSING)
        return false;
    struct module_ref ref = {ORIGIN_LIBRARY, library->path, (const void *)caller.start,
                             .module = library->verdict.example};
    *failed_module = (struct failed_module){.typical = true};
    return module_ref_copy(arena, &ref, &failed_module->ref);
}

bool locate_failed_module(struct arena *arena, const struct failure *failure, const struct stack *stack,
                          const struct target *target, struct failed_module *failed_module)
{
    *failed_module = (struct failed_module){0};
    if (failure->use == USE_LOAD)
        return module_ref_read(arena, failure->image, failure->path, &failed_module->ref);
    if (failure->api == API_RUNTIME && find_registered(arena, failure->subject, target, failed_module))
        return true;
    if (find_dropped(arena, failure, failed_module) || find_loaded(arena, failure, failed_module))
        return true;
    if (failure->error->ambiguous)
        return failure->api == API_DRIVER && find_failed_earlier(arena, stack, failure->subject, failed_module);
    return find_in_caller(arena, stack, target, failed_module);
}

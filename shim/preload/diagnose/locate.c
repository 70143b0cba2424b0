#include "diagnose/locate.h"

#include "catalog/libraries.h"
#include "diagnose/affected.h"
#include "diagnose/kernel_name.h"
#include "host/cuda_api.h"
#include "runtime/peek.h"
#include "track/handles.h"
#include "track/registry.h"

/* Several modules may register one template's stub. The runtime uses one, and the driver may have shown which. */
static bool find_registered(struct arena *arena, const void *host, const struct target *target, struct culprit *culprit)
{
    int best = -1;
    for (struct registration found = {0}; registry_next(host, &found);) {
        const void *wrapper = registered_wrapper(found.module);
        struct code code;
        if (!wrapper || !code_read(arena, wrapper, NULL, &code))
            continue;
        int evidence = 2 * wrapper_failed_to_load(wrapper) + (judge_module(&code.module, target).cause != CAUSE_NONE);
        if (evidence > best) {
            best = evidence;
            *culprit = (struct culprit){code, arena_strdup(arena, found.name), found.kind, .from_runtime = true};
        }
    }
    return best >= 0;
}

static bool find_loaded(struct arena *arena, const struct failure *failure, struct culprit *culprit)
{
    const struct load *load = load_of(arena, failure->subject, &culprit->name);
    if (!load)
        return false;
    if (failure->name) {
        culprit->name = peek_string(arena, failure->name);
        culprit->kind = failure->kind;
    }
    culprit->from_runtime = load->wrapper;
    return load_read(arena, load, &culprit->code);
}

static bool find_left_out(struct arena *arena, const struct failure *failure, struct culprit *culprit)
{
    const char *kernel = failure->error->number == ERROR_NOT_FOUND ? peek_string(arena, failure->name) : NULL;
    const struct code *code = kernel ? left_out_with(kernel) : NULL;
    if (!code)
        return false;
    *culprit = (struct culprit){.name = kernel, .left_out = true};
    return code_copy(arena, code, &culprit->code);
}

struct failed_load_search {
    struct arena *arena;
    const struct stack *stack;
    const void *stub;
    struct launch_hints hints;
    size_t tried;
    struct culprit *culprit;
};

static bool holds_launched_kernel(const struct load *load, void *context)
{
    enum {
        MOST_TRIED = 64
    };
    struct failed_load_search *search = context;
    struct strings kernels = {0};
    struct code code;
    if (!load_read(search->arena, load, &code))
        return false;
    if (search->tried++ == 0)
        launch_hints_gather(search->arena, search->stack, search->stub, &search->hints);
    const char *kernel =
        code_kernels(search->arena, &code, &kernels) ? launch_hints_pick(&search->hints, &kernels) : NULL;
    *search->culprit =
        (struct culprit){code, kernel, SYMBOL_KERNEL, .from_runtime = true, .typical = !kernel, .launch = true};
    return kernel || search->tried == MOST_TRIED;
}

/* Where a module failed at start-up, static runtimes 12.8 and 12.9 hand the driver a kernel's stub as its handle. */
static bool find_failed_earlier(struct arena *arena, const struct stack *stack, const void *stub,
                                struct culprit *culprit)
{
    struct object caller;
    struct failed_load_search search = {arena, stack, stub, .culprit = culprit};
    if (stack_direct_caller(stack, &caller) && object_holds(&caller, stub) && !library_dispatches(caller.name))
        loads_visit_failed(&caller, holds_launched_kernel, &search);
    return search.tried;
}

/* The handle came from a call that we do not wrap. If the caller has code that cannot load, that is the likely one. */
static bool find_in_caller(struct arena *arena, const struct stack *stack, const struct target *target,
                           struct culprit *culprit)
{
    struct object caller;
    const struct judged_library *library = stack_true_caller(stack, &caller) ? library_judged(&caller, target) : NULL;
    if (!library || library->verdict.state != LIBRARY_MISSING)
        return false;
    struct code code = {ORIGIN_LIBRARY, library->path, (const void *)caller.start, .module = library->verdict.example};
    *culprit = (struct culprit){.typical = true};
    return code_copy(arena, &code, &culprit->code);
}

bool culprit_find(struct arena *arena, const struct failure *failure, const struct stack *stack,
                  const struct target *target, struct culprit *culprit)
{
    *culprit = (struct culprit){0};
    if (failure->use == USE_LOAD)
        return code_read(arena, failure->image, failure->path, &culprit->code);
    if (failure->api == API_RUNTIME && find_registered(arena, failure->subject, target, culprit))
        return true;
    if (find_left_out(arena, failure, culprit) || find_loaded(arena, failure, culprit))
        return true;
    if (failure->error->ambiguous)
        return failure->api == API_DRIVER && find_failed_earlier(arena, stack, failure->subject, culprit);
    return find_in_caller(arena, stack, target, culprit);
}

#include "stack/stack.h"

#include "base/util.h"
#include "host/cuda_driver.h"
#include "route/resolve.h"

enum {
    REPORTED_FRAMES = 48,
    COMPILER_FRAMES = 128,
};

size_t stack_capture(struct stack *stack)
{
    if (!stack->captured)
        stack->depth = unwind_stack(stack->frames, NEAR_FRAMES);
    stack->captured = true;
    return stack->depth;
}

/* A library's destructors run inside these two wrappers, which do not look at CUDA's errors. */
static bool watches_unloading(const char *function)
{
    return same_string(function, "dlclose") || same_string(function, "__cxa_finalize");
}

bool stack_reenters_shim(struct stack *stack)
{
    struct object object = {0};
    for (size_t i = 0; i < stack_capture(stack); i++) {
        const struct frame *frame = &stack->frames[i];
        if (!object_holds(&object, frame->address) && object_at(frame->address, &object) && object_is_shim(&object))
            return !watches_unloading(dynamic_function_at(object.dynamic, frame->function));
    }
    return false;
}

static bool first_object_except(struct stack *stack, bool (*skip)(const struct object *), struct object *object)
{
    for (size_t i = 0; i < stack_capture(stack); i++)
        if (object_at(stack->frames[i].address, object) && !skip(object))
            return true;
    return false;
}

bool stack_direct_caller(struct stack *stack, struct object *object)
{
    return first_object_except(stack, object_is_driver, object);
}

/* A runtime starts inside pthread_once, so libc counts too. */
static bool passes_calls_on(const struct object *object)
{
    const char *name = file_name_of(object->name);
    return object_is_driver(object) || object_is_runtime(object) || object_is_shim(object) ||
           starts_with(name, "libffi") || starts_with(name, "_ctypes.") ||
           dynamic_symbol(object->dynamic, "pthread_once");
}

bool stack_true_caller(struct stack *stack, struct object *object)
{
    return first_object_except(stack, passes_calls_on, object);
}

bool stack_private_caller(struct arena *arena, struct object *object)
{
    struct frame *frames = arena_alloc(arena, COMPILER_FRAMES, sizeof *frames);
    size_t depth = frames ? unwind_stack(frames, COMPILER_FRAMES) : 0;
    bool met_driver = false, left_driver = false;
    for (size_t i = 0; i < depth && object_at(frames[i].address, object); i++) {
        met_driver |= object_is_driver(object);
        if (!met_driver || object_is_driver(object))
            continue;
        if (!left_driver && object_is_shim(object))
            return false;
        left_driver = true;
        if (!passes_calls_on(object))
            return true;
    }
    return false;
}

void stack_describe(struct arena *arena, struct finding *finding)
{
    struct arena scratch = {0};
    struct frame *frames = arena_alloc(&scratch, REPORTED_FRAMES, sizeof *frames);
    size_t depth = frames ? unwind_stack(frames, REPORTED_FRAMES) : 0;
    finding->stack = arena_alloc(arena, depth, sizeof *finding->stack);
    finding->stack_depth = finding->stack ? depth : 0;
    struct object object = {0};
    const char *path = NULL;
    for (size_t i = 0; i < finding->stack_depth; i++) {
        if (!object_holds(&object, frames[i].address)) {
            if (!object_at(frames[i].address, &object))
                continue;
            path = object_path(arena, &object);
        }
        finding->stack[i] = (struct stack_frame){
            .library = path,
            .function = arena_strdup(arena, dynamic_function_at(object.dynamic, (uintptr_t)frames[i].address)),
            .offset = (uintptr_t)frames[i].address - object.dynamic.bias,
        };
    }
    arena_free(&scratch);
}

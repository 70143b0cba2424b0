#include "runtime/stack.h"

#include "base/util.h"
#include "host/cuda_driver.h"
#include "runtime/resolve.h"

#include <unwind.h>

enum {
    REPORTED_FRAMES = 48
};

struct stack_walk {
    struct object shim;
    struct frame *frames;
    size_t depth, limit;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack_walk *walk = argument;
    uintptr_t returns_to = _Unwind_GetIP(context);
    struct frame frame = {.address = (const void *)(returns_to - 1), .function = _Unwind_GetRegionStart(context)};
    if (!returns_to || (walk->depth == 0 && object_holds(&walk->shim, frame.address)))
        return _URC_NO_REASON;
#ifdef __x86_64__
    static const int dwarf_numbers[SAVED_REGISTERS] = {3, 6, 12, 13, 14, 15};
    for (size_t i = 0; i < SAVED_REGISTERS; i++)
        frame.registers[i] = _Unwind_GetGR(context, dwarf_numbers[i]);
#endif
    walk->frames[walk->depth++] = frame;
    return walk->depth < walk->limit ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static size_t walk_stack(struct frame *frames, size_t limit)
{
    struct stack_walk walk = {.frames = frames, .limit = limit};
    if (object_at((const void *)walk_stack, &walk.shim))
        _Unwind_Backtrace(add_frame, &walk);
    return walk.depth;
}

void stack_capture(struct stack *stack)
{
    stack->depth = walk_stack(stack->frames, NEAR_FRAMES);
}

bool stack_reenters_shim(const struct stack *stack)
{
    struct object object = {0};
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = &stack->frames[i];
        if (!object_holds(&object, frame->address) && object_at(frame->address, &object) && object_is_shim(&object))
            return !same_string(dynamic_function_at(object.dynamic, frame->function), "dlclose");
    }
    return false;
}

static bool first_object_except(const struct stack *stack, bool (*skip)(const struct object *), struct object *object)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (object_at(stack->frames[i].address, object) && !skip(object))
            return true;
    return false;
}

bool stack_direct_caller(const struct stack *stack, struct object *object)
{
    return first_object_except(stack, object_is_driver, object);
}

static bool passes_calls_on(const struct object *object)
{
    const char *name = file_name_of(object->name);
    return object_is_driver(object) || object_is_runtime(object) || object_is_shim(object) ||
           starts_with(name, "libffi") || starts_with(name, "_ctypes.");
}

bool stack_true_caller(const struct stack *stack, struct object *object)
{
    return first_object_except(stack, passes_calls_on, object);
}

void stack_describe(struct arena *arena, struct finding *finding)
{
    struct arena scratch = {0};
    struct frame *frames = arena_alloc(&scratch, REPORTED_FRAMES, sizeof *frames);
    size_t depth = frames ? walk_stack(frames, REPORTED_FRAMES) : 0;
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

#include "hooks/wrappers.h"

#include "base/util.h"
#include "hooks/observe.h"
#include "route/routes.h"

_Static_assert((int)HOOKS_LISTED <= (int)ROUTE_SLOTS, "a route needs a slot for each hook");

_Atomic(void *) trampoline_targets[HOOKS_LISTED][TRAMPOLINE_SLOT_COUNT];

/* This file uses arrays and a switch, because every process would have to relocate tables of pointers at start-up. */
#define HOOK_NAME(type, name, ...) #name,
const char hook_names[HOOKS_LISTED][HOOK_NAME_SIZE] = {HOOKS(HOOK_NAME)};

/* NOLINTBEGIN(bugprone-macro-parentheses) */

#define LIST(...) __VA_ARGS__

/* The result of a wrapper when no CUDA library is loaded. A program can reach one through a weak reference. */
#define WITHOUT_CUDA(type) _Generic((type)0, int : ERROR_NOT_INITIALIZED, default : "initialization error")

#define STATUS_OF(result) _Generic(result, int : (int)(intptr_t)(result), default : 0)

#define DEFINE_OBSERVED_CALL(type, name, parameters, arguments, kernel, before, after)         \
    static inline __attribute__((always_inline)) type call_##name(void *real, LIST parameters) \
    {                                                                                          \
        before;                                                                                \
        type result = ((type(*) parameters)real)arguments;                                     \
        const struct call call = {#name, STATUS_OF(result), real};                             \
        (void)call;                                                                            \
        after;                                                                                 \
        return result;                                                                         \
    }

/* A miss in the route cache is handled in a separate function, so that a hit need not save registers for it.
 * `by_caller` is a constant for each hook, so it costs no instruction. */
#define DEFINE_EXPORT(type, name, parameters, arguments, kernel, before, after)            \
    static __attribute__((noinline, cold)) type route_##name parameters                    \
    {                                                                                      \
        const void *CALLER = caller_of_miss;                                               \
        void *real = route_find((struct routed_name){HOOK_##name, #name}, kernel, CALLER); \
        return real ? call_##name(real, LIST arguments) : WITHOUT_CUDA(type);              \
    }                                                                                      \
    EXPORT type name parameters                                                            \
    {                                                                                      \
        const void *CALLER = __builtin_return_address(0), *route_by = kernel;              \
        bool by_caller = __builtin_constant_p(route_by == CALLER) && route_by == CALLER;   \
        void *real = route_lookup(HOOK_##name, route_by, by_caller);                       \
        if (__builtin_expect(real != NULL, 1))                                             \
            return call_##name(real, LIST arguments);                                      \
        caller_of_miss = __builtin_return_address(0);                                      \
        return route_##name arguments;                                                     \
    }

#define DEFINE_TRAMPOLINE(slot, type, name, parameters, arguments)                                             \
    static type via_##slot##_##name parameters                                                                 \
    {                                                                                                          \
        return call_##name(atomic_load_explicit(&trampoline_targets[HOOK_##name][slot], memory_order_relaxed), \
                           LIST arguments);                                                                    \
    }
#define DEFINE_TRAMPOLINES(type, name, parameters, arguments, ...) \
    TRAMPOLINE_SLOTS(DEFINE_TRAMPOLINE, type, name, parameters, arguments)

/* NOLINTEND(bugprone-macro-parentheses) */

/* It is not passed as an argument, because the call of route_NAME could then not be a jump. */
static THREAD_LOCAL const void *caller_of_miss;

HOOKS(DEFINE_OBSERVED_CALL)
HOOKS(DEFINE_EXPORT)
HOOKS(DEFINE_TRAMPOLINES)

void *trampoline_of(enum hook hook, unsigned slot)
{
#define TRAMPOLINE_CASE(number, name)                   \
    case HOOK_##name *TRAMPOLINE_SLOT_COUNT + (number): \
        return (void *)via_##number##_##name;
#define TRAMPOLINE_CASES(type, name, ...) TRAMPOLINE_SLOTS(TRAMPOLINE_CASE, name)
    switch (hook * TRAMPOLINE_SLOT_COUNT + slot) {
        HOOKS(TRAMPOLINE_CASES)
    default:
        return NULL;
    }
}

/* The wrappers that are generated from hooks/list.h. Each exists as an export, which finds the real function by its
 * caller. Each also has a few trampolines, which are tied to one real function, for programs that look up a pointer. */
#pragma once

#include "hooks/list.h"

#define EXPORT __attribute__((visibility("default")))

enum hook {
#define HOOK_ENUMERATOR(type, name, ...) HOOK_##name,
    HOOKS(HOOK_ENUMERATOR) HOOKS_LISTED
};

/* The driver's hooks are numbered last, because HOOKS lists them last. */
enum {
#define HOOK_ONE(...) +1 /* NOLINT(bugprone-macro-parentheses) */
    FIRST_DRIVER_HOOK = 0 RUNTIME_HOOKS(HOOK_ONE) COMPILER_HOOKS(HOOK_ONE)
};

/* Three slots for each hook are enough for two runtimes, or for the driver and another preload, with one spare. */
#define TRAMPOLINE_SLOTS(X, ...) X(0, __VA_ARGS__) X(1, __VA_ARGS__) X(2, __VA_ARGS__)

enum {
    TRAMPOLINE_SLOT_COUNT = 3,
    HOOK_NAME_SIZE = 64,
};

extern __attribute__((visibility("hidden"))) _Atomic(void *) trampoline_targets[HOOKS_LISTED][TRAMPOLINE_SLOT_COUNT];

extern __attribute__((visibility("hidden"))) const char hook_names[HOOKS_LISTED][HOOK_NAME_SIZE];

/* The trampoline that calls trampoline_targets[hook][slot]. */
void *trampoline_of(enum hook hook, unsigned slot);

/* The wrappers that hooks/list.h yields. Each exists as an export, which finds the real function by its caller, and in
 * a few banks, each tied to one real function, for programs that ask for a pointer. */
#pragma once

#include "hooks/list.h"

#include <stdbool.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum hook {
#define HOOK_ENUMERATOR(type, name, ...) HOOK_##name,
    HOOKS(HOOK_ENUMERATOR) HOOKS_LISTED
};

/* The driver's hooks are numbered last, because HOOKS lists them last. */
enum {
#define HOOK_ONE(...) +1 /* NOLINT(bugprone-macro-parentheses) */
    FIRST_DRIVER_HOOK = 0 RUNTIME_HOOKS(HOOK_ONE)
};

/* Enough for two runtimes, or the driver and another preload, and one to spare. */
#define TRAMPOLINE_SLOTS(X, ...) X(0, __VA_ARGS__) X(1, __VA_ARGS__) X(2, __VA_ARGS__)

enum {
    TRAMPOLINE_SLOT_COUNT = 3
};

extern __attribute__((visibility("hidden"))) _Atomic(void *) trampoline_targets[HOOKS_LISTED][TRAMPOLINE_SLOT_COUNT];

const char *hook_name(enum hook hook);

/* The wrapper that calls trampoline_targets[hook][bank]. */
void *trampoline_of(enum hook hook, unsigned slot);

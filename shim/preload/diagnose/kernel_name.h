/* Finds which kernel a static runtime is about to launch. Up to CUDA 12 the runtime tells the driver only the module.
 */
#pragma once

#include "stack/stack.h"

/* Kernel names that the stack suggests. Most are wrong, so a name is used only if the failed module holds it. */
struct launch_hints {
    struct strings from_registers, from_symbols;
};

/* `stub` is the kernel's host address, or NULL where that is not known. */
struct launch_hints launch_hints_gather(struct arena *arena, struct stack *stack, const void *stub);

/* The one of `kernels` that the hints point to; NULL if they point to none or to several. */
const char *launch_hints_pick(const struct launch_hints *hints, const struct strings *kernels);

/* Whether the kernel's stub is on the stack. `kernel` may be NULL. */
bool stack_shows_launch(struct arena *arena, struct stack *stack, const char *kernel);

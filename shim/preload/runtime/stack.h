/* The calling thread's native stack. Call with the lock held. */
#pragma once

#include "base/objects.h"
#include "model/finding.h"

enum {
    NEAR_FRAMES = 24,
    SAVED_REGISTERS = 6,
};

struct frame {
    const void *address;                  /* inside the calling instruction */
    uintptr_t function;                   /* where its function starts */
    uintptr_t registers[SAVED_REGISTERS]; /* the callee-saved ones, on x86-64 */
};

/* The frames nearest to the shim, starting with its caller. */
struct stack {
    struct frame frames[NEAR_FRAMES];
    size_t depth;
};

void stack_capture(struct stack *stack);

/* Whether one of our wrappers is further up the stack, and so will see this failure too. */
bool stack_reenters_shim(const struct stack *stack);

/* The object that called the shim, or that called the driver which called the shim. */
bool stack_direct_caller(const struct stack *stack, struct object *object);

/* The nearest calling object, skipping those that only forward calls, such as a shared runtime or libffi. */
bool stack_true_caller(const struct stack *stack, struct object *object);

/* Captures the whole stack, with names, into the finding. */
void stack_describe(struct arena *arena, struct finding *finding);

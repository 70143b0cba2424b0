/* Questions about the calling thread's native stack. */
#pragma once

#include "loaded/objects.h"
#include "model/finding.h"
#include "stack/unwind.h"

enum {
    NEAR_FRAMES = 24
};

/* The frames nearest to the shim, starting with its caller. Starts as {0}, and is captured when it is first asked
 * about, so that a failure that the images show to be ordinary never unwinds. */
struct stack {
    struct frame frames[NEAR_FRAMES];
    size_t depth;
    bool captured;
};

/* Returns the number of frames. */
size_t stack_capture(struct stack *stack);

/* Whether one of our wrappers is further up the stack, and so will see this failure too. */
bool stack_reenters_shim(struct stack *stack);

/* The object that called the shim, or that called the driver which called the shim. */
bool stack_direct_caller(struct stack *stack, struct object *object);

/* The nearest calling object, skipping those that only forward calls, such as a shared runtime or libffi. */
bool stack_true_caller(struct stack *stack, struct object *object);

/* The same for a thread that is deep in the driver's compiler. False if the driver was called through one of our
 * wrappers, and not by a private call. */
bool stack_private_caller(struct arena *arena, struct object *object);

/* Captures the whole stack, with names, into the finding. */
void stack_describe(struct arena *arena, struct finding *finding);

/* Runs a diagnosis on the shim's own stack. Signals and cancellation are blocked meanwhile, peek is ready, and errno is
 * restored afterwards. */
#pragma once

/* Does nothing if there is no memory for a stack, if peek cannot work, or if this thread is already in such a call. */
void run_isolated(void (*work)(void *context), void *context);

/* Runs `wait` on the thread's own stack and with its own signal mask, also from inside run_isolated. Every wait for
 * another thread needs this: a garbage collector may have stopped that thread, and be waiting for this one's handler.
 */
void run_interruptibly(void (*wait)(void *context), void *context);

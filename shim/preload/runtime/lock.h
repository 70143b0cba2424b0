/* The shim's one lock. It covers all of its tables, and every walk of the loader's list: a fork during such a walk
 * would leave the child with the loader locked for ever.
 *
 * While it is held, nothing may call CUDA, dlopen or dlsym, since other threads come to us holding their locks. */
#pragma once

/* Initial-exec, because the other models allocate on first use and need a symbol of the loader's. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* May be nested. Meanwhile the thread cannot be cancelled, and the last unlock puts errno back. */
void shim_lock(void);
void shim_unlock(void);

/* Has `reset` called in the child after each fork. Call with the lock held, as pthread_atfork could not safely be. */
struct fork_reset {
    void (*reset)(void);
    struct fork_reset *next;
};

void shim_on_fork(struct fork_reset *reset);

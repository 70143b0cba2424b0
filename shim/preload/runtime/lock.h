/* The shim's one lock. It covers all the shim's tables. It also covers every walk of the loader's list, because a fork
 * during such a walk would leave the loader locked in the child.
 *
 * While it is held, nothing may call CUDA, dlopen or dlsym, because other threads may hold their locks while they wait
 * for this one. */
#pragma once

/* The initial-exec model is used because the other models allocate on first use, and import a symbol from the
 * loader. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The lock may be nested. While it is held the thread cannot be cancelled, and the last unlock restores errno. */
void shim_lock(void);
void shim_unlock(void);

/* shim_on_fork arranges for `reset` to be called in the child after each fork. Call it with the lock held. It exists
 * because pthread_atfork is not safe to call with the lock held. */
struct fork_reset {
    void (*reset)(void);
    struct fork_reset *next;
};

void shim_on_fork(struct fork_reset *reset);

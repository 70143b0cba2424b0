/* The shim's one lock, which covers its tables and its heap. It is a leaf: while it is held, nothing may call the
 * loader or CUDA, read or write a file, or wait. The checking build in tests/host_safety enforces that. */
#pragma once

#include <stdbool.h>

/* False if this thread holds the lock already, as when a signal handler calls exit. The tables may then be half
 * changed, so the caller must leave them alone. shim_unlock restores errno. */
__attribute__((warn_unused_result)) bool shim_lock(void);
void shim_unlock(void);

bool shim_lock_is_held(void);

/* A fork never waits for the lock, because the program's own fork handlers may run in any order with ours. The child
 * calls `repair` instead. `torn` means that another thread held the lock, so that the tables may be half changed. */
void shim_on_fork(void (*repair)(bool torn));

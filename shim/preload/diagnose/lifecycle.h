/* What the shim does when the process starts, first opens a GPU, and exits. */
#pragma once

/* Arranges for the last words at exit, once. Call without the lock. */
void lifetime_watch_exit(void);

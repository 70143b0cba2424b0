/* Explains the end of a process or of a notebook's cell, if it fails and there is evidence that no message has shown.
 * None of these functions calls CUDA, and any thread may call them. */
#pragma once

/* This process uses CUDA, or is a ptxas. It registers the exit handler, once. */
void ending_watch(void);

/* The process is about to abort, or to fail without its exit handlers. It may be in a signal handler, hold any lock, or
 * be ending because its storage has stalled. So this opens, reads and waits for nothing, and writes at most once. */
void watch_sudden_failure(void);

/* Python's module passes these numbers. */
enum cell_result {
    CELL_SUCCEEDED = 0,
    CELL_FAILED = 1,
    CELL_FAILED_ON_GPU = 2, /* its exception speaks of CUDA */
};

void watch_cell_end(enum cell_result result);

/* Call in the child after a fork. */
void ending_after_fork(void);

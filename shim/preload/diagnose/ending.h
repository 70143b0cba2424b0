/* Explains the end of a process or of a notebook's cell, if it fails and no message has said why. Any thread may call
 * these functions. */
#pragma once

#include <stdbool.h>

/* This process uses CUDA, or is a ptxas. It registers the exit handler, once. */
void ending_watch(void);

/* The process is about to abort, or to exit with this status and without its exit handlers. It may be in a signal
 * handler, or hold any lock. */
void watch_sudden_end(int status);

/* Python's module passes these numbers. */
enum cell_result {
    CELL_SUCCEEDED = 0,
    CELL_FAILED = 1,
    CELL_FAILED_ON_GPU = 2, /* its exception speaks of CUDA */
};

void watch_cell_end(enum cell_result result);

/* Call in the child after a fork, which cannot use its parent's GPUs. */
void ending_after_fork(void);

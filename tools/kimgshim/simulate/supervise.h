/* Runs one command of `simulate --each`. It has its own session and streams, so that neither its output nor its
 * processes reach into the next run. */
#pragma once

#include "base/text.h"

/* Our standard input so far, which every run gets from its start. */
struct replayed_input {
    struct text bytes;
    bool ended;
};

struct run_end {
    int status;       /* as waitpid gives it */
    int start_status; /* the status with which `start` exited; 0 if it did exec */
    bool printed[2];  /* by enum severity: whether the output holds such a message of the shim's */
    int log_error;    /* an errno if the log could not be written */
};

/* Calls `start` in a child, where it must exec or call exit. The child's output is copied to our streams, and to
 * `log` unless that is -1. An unfinished last line is ended on our streams. Call stop_watch first. */
struct run_end supervise(void (*start)(void *), void *context, struct replayed_input *input, int log);

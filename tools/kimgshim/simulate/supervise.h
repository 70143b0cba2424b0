/* Runs the commands of `simulate --each`, one at a time. Each has its own session and streams, so that neither its
 * output nor its processes reach into the next run. */
#pragma once

#include "base/text.h"

#include <signal.h>

struct supervisor {
    int signals; /* a signalfd */
    sigset_t inherited_mask;
    sighandler_t inherited_child_action;
    int stop_signal;   /* the first request to stop; 0 until then */
    struct text input; /* standard input so far, which every run gets from its start */
    bool input_ended;
};

struct run_end {
    int status;         /* as waitpid gives it */
    int start_status;   /* what `start` returned; 0 if it did exec */
    bool printed_error; /* the output holds an error message of the shim's */
    int log_error;      /* an errno if the log could not be written */
};

/* Takes over the signals that ask a process to stop. On failure, prints an error and returns false. */
bool supervisor_open(struct supervisor *supervisor);

/* Whether such a signal has arrived. */
bool supervisor_should_stop(struct supervisor *supervisor);

/* Calls `start` in a child, where it must exec or return a status. The child's output is copied to our streams, and to
 * `log` unless that is -1. An unfinished last line is ended on our streams. */
struct run_end supervise(struct supervisor *supervisor, int (*start)(void *), void *context, int log);

/* Restores the signals. If one asked us to stop, it then ends this process, as the shell expects. */
void supervisor_close(struct supervisor *supervisor);

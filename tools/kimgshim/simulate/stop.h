/* Passes signals such as Ctrl-C on to the running command of `simulate --each`, which has its own session. */
#pragma once

#include <sys/types.h>

/* Takes over the signals that stop or suspend a process, except those that are ignored, as under nohup. */
void stop_watch(void);

/* Gives the signals back, in a child that is about to exec. */
void stop_unwatch(void);

/* Names the process whose group gets the signals; 0 for none. It must not be reaped while it is named. */
void stop_set_child(pid_t child);

/* The first signal that asked this process to stop, or 0. */
int stop_signal(void);

/* Acts as if the signal had arrived. The first is passed on, so that the command can clean up. A second one, or five
 * seconds, kills the command. */
void stop_request(int number);

/* Signals the child's process group. */
void stop_signal_child(int number);

/* Gives the signals back. If one asked this process to stop, it now ends it, as the shell expects. */
void stop_finish(void);

/* Writes messages without harming the process: it raises no signal, never waits without limit, and does not use stdio
 * streams. Any thread may call these functions. */
#pragma once

#include "base/arena.h"

#include <signal.h>
#include <stddef.h>

/* Appends to the file `log`; to the original stderr if that is NULL or cannot be written whole. On a terminal, this
 * function and the next wrap the message. */
void log_write(const char *log, const char *message);

/* Does nothing if `fd` is -1. */
void log_write_to(int fd, const char *message);

/* Wraps the text for a later log_without_waiting. NULL for NULL. */
const char *log_prepare(struct arena *arena, const char *text);

/* Writes "kimgshim[PID]: " and the text to stderr once, if it has room now. It uses no lock and no heap. */
void log_without_waiting(const char *text);

/* Writes "kimgshim[PID]: LABEL: ...", escaped, as one line. */
__attribute__((format(printf, 3, 4))) void log_line(const char *log, const char *label, const char *format, ...);

/* strerror's English text. strerror itself may open a translation and a library that converts it. */
const char *error_in_words(int error);

/* Between quiet_writes_begin and quiet_writes_end, a broken pipe or a file size limit gives this thread an error
 * instead of a signal. */
struct quiet_writes {
    sigset_t mask, pending;
};

void quiet_writes_begin(struct quiet_writes *quiet);
void quiet_writes_end(const struct quiet_writes *quiet);

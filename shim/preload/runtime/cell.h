/* The cells of a notebook. While one runs, messages are held for the Python module to show in it, because a kernel's
 * stderr may not reach the notebook. Any thread may call these functions. */
#pragma once

#include "base/text.h"

/* It is 0 outside a notebook. A failure counts as new in each cell. */
unsigned cell_number(void);

void cell_begin(void);

/* Returns the messages that were held, for the caller to free. */
struct text cell_end(void);

/* Holds the message, or else writes it to the log or stderr. */
void cell_print(const char *message, size_t length);

/* Writes what is held to stderr, because the process is about to end. */
void cell_flush(void);

/* Call in the child after a fork, which is in no cell. */
void cell_after_fork(void);

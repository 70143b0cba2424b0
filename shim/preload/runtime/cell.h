/* The cells of a notebook. A kernel's stderr may not reach the notebook, so a cell's messages are also kept for the
 * Python module to show. They are still written at once, in case the kernel dies. Any thread may call these functions.
 */
#pragma once

#include "base/text.h"

/* It is 0 outside a notebook. A failure counts as new in each cell. */
unsigned cell_number(void);

/* Until the cell ends, `fd` takes the place of stderr, which the notebook may show too. It may be -1. */
void cell_begin(int fd);

/* Returns the cell's messages, for the caller to free. */
struct text cell_end(void);

/* Writes a message to the log or stderr, and keeps it if a cell is running. */
void cell_print(const char *message);

/* Call in the child after a fork, which is in no cell. */
void cell_after_fork(void);

/* Finds the calling thread's Python stack, if the process runs Python. */
#pragma once

#include "model/finding.h"

#include <stddef.h>

/* Fills the finding's python_* fields where that is safe. Takes no lock of Python's and changes nothing in it. */
void python_locate(struct arena *arena, struct finding *finding);

/* The line of the instruction `offset` bytes into a function of Python 3.`minor`, or 0 if the table gives none. */
int python_line_at(unsigned minor, const unsigned char *table, size_t size, int first_line, long offset);

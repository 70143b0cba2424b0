/* CPython's tables from bytecode to source lines. Pure functions. */
#pragma once

#include <stddef.h>

/* The line of the instruction `offset` bytes into a function of Python 3.`minor`, or 0 if the table gives none. */
int python_line_at(unsigned minor, const unsigned char *table, size_t size, int first_line, long offset);

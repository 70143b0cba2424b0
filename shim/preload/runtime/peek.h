/* Reads this process's memory at addresses that may be invalid, without a segmentation fault. Any thread may call
 * these. */
#pragma once

#include "base/arena.h"

/* Copies up to `length` bytes, stopping at the first page that cannot be read. Returns how many were copied. */
size_t peek(const void *address, void *buffer, size_t length);

/* A copy of the string at `address`; NULL if it is empty, cannot be read, or does not end within 16 KiB. */
const char *peek_string(struct arena *arena, const void *address);

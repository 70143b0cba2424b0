/* Reads this process's memory at addresses that may be invalid, without a segmentation fault. It makes system calls.
 * Any thread may call these functions, and none is a cancellation point. */
#pragma once

#include "base/arena.h"
#include "base/source.h"

/* Copies up to `length` bytes, stopping at the first page that is not mapped. Returns how many were copied. */
size_t peek(const void *address, void *buffer, size_t length);

/* A copy of the string at `address`; NULL if it is empty, cannot be read, or does not end within 16 KiB. */
const char *peek_string(struct arena *arena, const void *address);

/* A source of unknown size whose offset 0 is at `address`. */
struct source peek_source(const void *address);

/* Between these two calls, this thread's reads share a descriptor instead of each opening one. They may be nested.
 * peek_begin is false if memory cannot be read at all, and peek_end must then not be called. */
bool peek_begin(void);
void peek_end(void);

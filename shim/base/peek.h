/* Reading this process's memory at addresses that may be wrong, without faulting. Any thread. */
#pragma once

#include <stddef.h>

/* Copies up to `length` bytes, stopping at the first page that cannot be read. Returns how many were copied. */
size_t peek(const void *address, void *buffer, size_t length);

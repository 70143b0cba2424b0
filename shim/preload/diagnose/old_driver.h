/* Explains a runtime that refuses a driver of an earlier major release. Its calls for a GPU then return error 35, and
 * no code is ever loaded. Any thread may call this function, and it leaves errno and CUDA's state unchanged. */
#pragma once

/* The code at `caller` is about to close this handle. */
void watch_close(const void *handle, const void *caller);

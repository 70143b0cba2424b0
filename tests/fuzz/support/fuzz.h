/* What the fuzz targets share. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless the condition, which must hold for any input, is true. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition), abort()))

/* The bytes up to the first NUL, in a heap block of just that size, for the caller to free. */
char *string_of(const uint8_t *data, size_t size);

/* Removes the first line from the input and returns a copy of it, for the caller to free. */
char *take_line(const uint8_t **data, size_t *size);

/* Whether the text is valid UTF-8 with no control character but newlines. */
bool is_safe_on_terminal(const char *text);

/* Does all that `kimgshim check` would with a file of these bytes: once as on disk, and once as from a pipe. */
void check_bytes(const void *data, size_t size);

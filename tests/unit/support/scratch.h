/* A directory for one test's files. Pass the first two functions to cmocka_unit_test_setup_teardown. */
#pragma once

#include "base/arena.h"

struct scratch {
    struct arena arena; /* for the test to use too */
    const char *directory;
};

int scratch_set_up(void **state);
int scratch_tear_down(void **state);

/* Writes a file below the directory, making the directories on the way, and returns its whole path. */
const char *scratch_write_bytes(struct scratch *scratch, const char *path, const void *bytes, size_t size);
const char *scratch_write(struct scratch *scratch, const char *path, const char *text);

#define scratch_test(function) cmocka_unit_test_setup_teardown(function, scratch_set_up, scratch_tear_down)

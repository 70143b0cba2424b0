/* The KIMGSHIM_* variables, as they were when the process started. */
#pragma once

#include <stdbool.h>

/* A warning about a bad value lists the actions in the order of their numbers. */
enum on_error {
    ON_ERROR_CONTINUE = 0,
    ON_ERROR_EXIT = 1,
    ON_ERROR_ABORT = 2,
};

struct settings {
    const char *report, *report_copy, *log; /* absolute, or NULL */
    enum on_error on_error;
    bool error_text, verbose;
    bool stubs, all_stubs; /* whether to look for them, and whether to do so at any cost */
};

/* The first call notes which file is stderr, reads the variables, and warns of each bad value. Any thread may
 * call it. */
const struct settings *settings(void);

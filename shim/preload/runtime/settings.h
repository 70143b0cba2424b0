/* The KIMGSHIM_* variables, as they were when the process started. */
#pragma once

#include <stdbool.h>

enum on_error {
    ON_ERROR_CONTINUE,
    ON_ERROR_EXIT,
    ON_ERROR_ABORT,
};

struct settings {
    const char *report, *log; /* absolute, or NULL */
    enum on_error on_error;
    bool error_text, verbose;
};

/* Reads them at the first call, warning of each bad value. Any thread. */
const struct settings *settings(void);

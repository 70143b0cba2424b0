/* Runs a helper program, and keeps its output from the user's streams. */
#pragma once

#include "base/arena.h"

struct captured {
    int error;            /* an errno if the program could not be run */
    int status;           /* as waitpid gives it */
    struct strings lines; /* of stdout and stderr together, without empty ones */
};

/* arguments[0] is the program's path. Its standard input is empty. */
struct captured run_captured(struct arena *arena, const char *const *arguments, char *const *environment);

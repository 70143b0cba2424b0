/* Runs a helper program, such as pip, without a shell, and collects what it prints. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

/* Gets each line as it arrives, and NULL several times a second. It returns false to have the program killed. */
typedef bool child_watcher(void *context, const char *line, pid_t child);

/* Any member may be NULL. */
struct child_options {
    const struct strings *environment; /* "NAME=VALUE", in place of all of ours */
    child_watcher *watch;
    void *context;
};

struct child_outcome {
    int status;           /* as waitpid gives it; 0 only if the program succeeded and was not told to stop */
    struct strings lines; /* of stdout and stderr together, without indentation and without empty ones */
};

/* The command starts with the program's path. The program has no input, and dies with this process. If it cannot be
 * run, the outcome has one line that says why. */
struct child_outcome child_run(struct arena *arena, const struct strings *command, struct child_options options);

/* The first line that contains `words`, from there on; or NULL. */
const char *child_said(const struct child_outcome *outcome, const char *words);

/* The child is not reaped, so no other process can get its id yet. */
bool child_has_ended(pid_t child);

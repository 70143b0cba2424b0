/* Runs Python, pip or uv without a shell, and collects what it prints. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

/* Gets each line as it arrives, and NULL several times a second. It returns false to have the program killed. */
typedef bool child_watcher(void *context, const char *line, pid_t child);

struct child_outcome {
    bool succeeded;
    struct strings lines; /* of stdout and stderr together, without indentation and without empty ones */
};

/* The command starts with the program's path. The program has no input, and dies with this process. `watch` may be
 * NULL. */
struct child_outcome child_run(struct arena *arena, const struct strings *command, child_watcher *watch, void *context);

/* The first line that contains `words`, from there on; or NULL. */
const char *child_said(const struct child_outcome *outcome, const char *words);

#include "kimgshim/process/capture.h"

#include "base/files.h"
#include "kimgshim/common/env.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_OUTPUT = 64 << 20
};

static int spawn(pid_t *child, const char *const *arguments, char *const *environment, int output)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!error)
        error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn(child, arguments[0], &actions, NULL, (char *const *)arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void read_lines(struct arena *arena, int fd, struct strings *lines)
{
    struct text output = {0};
    descriptor_read_all(fd, MOST_OUTPUT, &output);
    for (char *rest = xasprintf(arena, "%s", text_str(&output)); rest;) {
        const char *line = strsep(&rest, "\r\n");
        if (*line)
            strings_add(arena, lines, line);
    }
    text_free(&output);
}

struct captured run_captured(struct arena *arena, const char *const *arguments, char *const *environment)
{
    struct captured run = {0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct captured){.error = errno};
    /* If our parent set SIGCHLD to be ignored, the exit status would be lost. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t child;
    run.error = spawn(&child, arguments, environment, ends[1]);
    close(ends[1]);
    if (!run.error)
        read_lines(arena, ends[0], &run.lines);
    close(ends[0]);
    if (!run.error && waitpid(child, &run.status, 0) < 0)
        run.error = errno;
    signal(SIGCHLD, inherited);
    return run;
}

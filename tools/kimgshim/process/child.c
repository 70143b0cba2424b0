#include "kimgshim/process/child.h"

#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    TICK_MS = 200,
    BLOCK_SIZE = 16384,
    MOST_OUTPUT = 256 << 20, /* pip's log of the largest package indexes has a few megabytes */
};

static char **ending_in_null(struct arena *arena, const struct strings *list)
{
    return memcpy(arena_alloc(arena, list->count + 1, sizeof(char *)), list->items, list->count * sizeof(char *));
}

static _Noreturn void become(char *const *arguments, char *const *environment, pid_t parent, int output)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && nothing >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        execve(arguments[0], arguments, environment);
    dprintf(output, "error: cannot run %s: %s\n", arguments[0], strerror(errno));
    _exit(EXIT_CANNOT_EXECUTE);
}

struct child_reader {
    struct arena *arena;
    pid_t child;
    struct child_options options;
    struct text line;
    struct strings lines;
    bool killed;
};

static void tell_watcher(struct child_reader *reader, const char *line)
{
    if (reader->options.watch && !reader->killed &&
        !reader->options.watch(reader->options.context, line, reader->child))
        reader->killed = kill(reader->child, SIGKILL) == 0;
}

static void end_line(struct child_reader *reader)
{
    const char *line = text_str(&reader->line) + strspn(text_str(&reader->line), " ");
    if (*line) {
        xstrings_add(reader->arena, &reader->lines, line, NULL);
        tell_watcher(reader, line);
    }
    text_truncate(&reader->line, 0);
}

bool child_has_ended(pid_t child)
{
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

/* The end of the pipe is not awaited, because a helper for credentials may stay behind and hold it. A program that
 * prints more than MOST_OUTPUT finds the pipe closed. */
static void read_output(struct child_reader *reader, int fd)
{
    size_t total = 0;
    for (bool ended = false; total <= MOST_OUTPUT;) {
        char block[BLOCK_SIZE];
        bool ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, ended ? 0 : TICK_MS) > 0;
        ssize_t count = ready ? read(fd, block, sizeof block) : 0;
        if (ready ? count <= 0 : ended)
            break;
        for (ssize_t i = 0; i < count; i++) {
            if (is_in(block[i], "\r\n"))
                end_line(reader);
            else
                text_add_bytes(&reader->line, &block[i], 1);
        }
        total += (size_t)count;
        if (!ready)
            tell_watcher(reader, NULL);
        ended = child_has_ended(reader->child);
    }
    end_line(reader);
    text_free(&reader->line);
}

struct child_outcome child_run(struct arena *arena, const struct strings *command, struct child_options options)
{
    char **arguments = ending_in_null(arena, command);
    char **environment = options.environment ? ending_in_null(arena, options.environment) : environ;
    struct child_reader reader = {.arena = arena, .options = options};
    int ends[2] = {-1, -1}, status = W_EXITCODE(EXIT_CANNOT_EXECUTE, 0);
    /* If our parent set SIGCHLD to be ignored, the exit status would be lost. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    reader.child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (reader.child == 0)
        become(arguments, environment, parent, ends[1]);
    if (reader.child < 0)
        xstrings_addf(arena, &reader.lines, "error: cannot run %s: %s", arguments[0], strerror(errno));
    close(ends[1]);
    if (reader.child > 0)
        read_output(&reader, ends[0]);
    close(ends[0]);
    if (reader.child > 0)
        waitpid(reader.child, &status, 0);
    signal(SIGCHLD, inherited);
    return (struct child_outcome){reader.killed ? W_EXITCODE(0, SIGKILL) : status, reader.lines};
}

const char *child_said(const struct child_outcome *outcome, const char *words)
{
    for (size_t i = 0; i < outcome->lines.count; i++)
        if (strstr(outcome->lines.items[i], words))
            return strstr(outcome->lines.items[i], words);
    return NULL;
}

#include "kimgshim/process/child.h"

#include "base/text.h"
#include "base/util.h"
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
};

static _Noreturn void become(char *const *arguments, pid_t parent, int output)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && nothing >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        execv(arguments[0], arguments);
    dprintf(output, "error: cannot run %s: %s\n", arguments[0], strerror(errno));
    _exit(EXIT_CANNOT_EXECUTE);
}

struct child_reader {
    struct arena *arena;
    pid_t child;
    child_watcher *watch;
    void *context;
    struct text line;
    struct strings lines;
    bool killed;
};

static void tell_watcher(struct child_reader *reader, const char *line)
{
    if (reader->watch && !reader->killed && !reader->watch(reader->context, line, reader->child))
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

static bool has_ended(pid_t child)
{
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

/* The end of the pipe is not awaited, because a helper for credentials may stay behind and hold it. */
static void read_output(struct child_reader *reader, int fd)
{
    for (bool ended = false;;) {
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
        if (!ready)
            tell_watcher(reader, NULL);
        ended = has_ended(reader->child);
    }
    end_line(reader);
    text_free(&reader->line);
}

struct child_outcome child_run(struct arena *arena, const struct strings *command, child_watcher *watch, void *context)
{
    char **arguments = xcalloc(arena, command->count + 1, sizeof *arguments);
    memcpy(arguments, command->items, command->count * sizeof *arguments);
    struct child_reader reader = {.arena = arena, .watch = watch, .context = context};
    int ends[2] = {-1, -1}, status = -1;
    pid_t parent = getpid();
    reader.child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (reader.child == 0)
        become(arguments, parent, ends[1]);
    if (reader.child < 0)
        xstrings_add(arena, &reader.lines, xasprintf(arena, "error: cannot start it: %s", strerror(errno)), NULL);
    close(ends[1]);
    if (reader.child > 0) {
        read_output(&reader, ends[0]);
        waitpid(reader.child, &status, 0);
    }
    close(ends[0]);
    return (struct child_outcome){status == 0 && !reader.killed, reader.lines};
}

const char *child_said(const struct child_outcome *outcome, const char *words)
{
    for (size_t i = 0; i < outcome->lines.count; i++)
        if (strstr(outcome->lines.items[i], words))
            return strstr(outcome->lines.items[i], words);
    return NULL;
}

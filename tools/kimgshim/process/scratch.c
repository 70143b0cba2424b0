#include "kimgshim/process/scratch.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/remove_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    REMOVAL_MS = 2000,
    LAST_WRITE_MS = 200, /* for which an installer may outlive its parent */
};

/* SIGCHLD, and the signals that stop a process, except those that are ignored, as under nohup. */
static sigset_t signals_to_await(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction inherited;
        if (sigaction(stopping[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaddset(&signals, stopping[i]);
    }
    return signals;
}

/* An installer is killed when its parent dies, and may write another file before that happens. */
static void remove_directory(const char *directory)
{
    struct deadline deadline = deadline_in(REMOVAL_MS);
    do
        remove_tree(directory);
    while (path_exists(directory) && wait_a_moment(deadline));
}

/* Starts a process that removes the directory once this one and its child are gone, as after SIGKILL. uv's cache in it
 * holds whole URLs. Returns the process, or -1. */
static pid_t start_remover(const char *directory)
{
    int ends[2] = {-1, -1};
    pid_t remover = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    close(ends[remover == 0]);
    if (remover != 0)
        return remover;
    setsid(); /* so that a signal to the process group spares it */
    while (read(ends[0], &(char){0}, 1) > 0) {
    }
    remove_directory(directory);
    usleep(LAST_WRITE_MS * 1000);
    remove_directory(directory);
    _exit(0);
}

static _Noreturn void supervise(pid_t child, pid_t remover, const char *directory, const sigset_t *signals)
{
    int status = 0, stopped_by = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(signals, NULL);
        if (number > 0 && number != SIGCHLD) {
            stopped_by = number;
            kill(child, SIGKILL);
        }
    }
    remove_directory(directory);
    kill(remover, SIGKILL);
    waitpid(remover, NULL, 0);
    int number = stopped_by ? stopped_by : WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (!number)
        _exit(WEXITSTATUS(status));
    if (number != SIGPIPE) {
        fputs(isatty(STDERR_FILENO) ? "\n" : "", stderr);
        print_error_line("%s; the downloads were removed, and nothing was installed",
                         number == SIGINT ? "interrupted"
                                          : xasprintf(&(struct arena){0}, "ended by signal %d", number));
    }
    sigprocmask(SIG_UNBLOCK, signals, NULL);
    raise(number);
    _exit(EXIT_ERROR);
}

const char *scratch_begin(struct arena *arena)
{
    const char *temporary = getenv_nonempty("TMPDIR") ? getenv("TMPDIR") : "/tmp",
               *parent = real_path(arena, temporary);
    char *directory = parent ? xasprintf(arena, "%s/kimgshim-XXXXXX", parent) : NULL;
    sigset_t signals = signals_to_await(), inherited;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, exit statuses would be lost */
    sigprocmask(SIG_BLOCK, &signals, &inherited);
    pid_t supervisor = getpid(), remover = directory && mkdtemp(directory) ? start_remover(directory) : -1;
    pid_t child = remover > 0 ? fork() : -1;
    if (child > 0)
        supervise(child, remover, directory, &signals);
    if (child < 0) {
        print_error_line("cannot make a folder for downloads in %s: %s; TMPDIR names another place", temporary,
                         strerror(errno));
        if (directory)
            rmdir(directory);
    } else if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != supervisor) {
        _exit(EXIT_ERROR);
    }
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    return child == 0 ? directory : NULL;
}

static uint64_t bytes_counted; /* nftw passes no context */

static int count_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)path, (void)place;
    bytes_counted += type == FTW_F ? (uint64_t)status->st_size : 0;
    return 0;
}

uint64_t bytes_under(const char *directory)
{
    bytes_counted = 0;
    nftw(directory, count_entry, 16, FTW_PHYS);
    return bytes_counted;
}

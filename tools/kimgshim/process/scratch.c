#include "kimgshim/process/scratch.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    REMOVAL_MS = 2000,
    LAST_WRITE_MS = 200, /* for which an installer may outlive its parent */
    OPEN_DIRECTORIES = 16,
};

static const char *scratch;
static pid_t remover;
static const char **outcome; /* in memory that the parent and the child share */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* An installer is killed when its parent dies, and may write another file before that happens. */
static void remove_directory(void)
{
    struct deadline deadline = deadline_in(REMOVAL_MS);
    do
        remove_tree(scratch);
    while (path_exists(scratch) && wait_a_moment(deadline));
}

/* The remover waits until this process and its child are gone, as after SIGKILL. Nothing may stay behind, because uv's
 * cache holds whole URLs. */
static void start_remover(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || (remover = fork()) < 0) {
        int error = errno;
        rmdir(scratch);
        fail("cannot start a process: %s", strerror(error));
    }
    close(ends[remover == 0]);
    if (remover != 0)
        return;
    setsid(); /* so that a signal to the process group spares it */
    while (read(ends[0], &(char){0}, 1) > 0) {
    }
    remove_directory();
    usleep(LAST_WRITE_MS * 1000);
    remove_directory();
    _exit(0);
}

const char *scratch_make(struct arena *arena)
{
    const char *temporary = temporary_directory(), *parent = real_path(arena, temporary);
    scratch = parent ? mkdtemp(arena_printf(arena, "%s/kimgshim-XXXXXX", parent)) : NULL;
    if (!scratch)
        fail("cannot make a temporary folder in %s: %s; TMPDIR names another place", temporary, strerror(errno));
    start_remover();
    return scratch;
}

void scratch_remove(void)
{
    remove_directory();
    kill(remover, SIGKILL);
    waitpid(remover, NULL, 0);
}

int scratch_file(struct arena *arena)
{
    char *path = arena_printf(arena, "%s/file-XXXXXX", scratch);
    int named = mkostemp(path, O_CLOEXEC);
    if (named < 0)
        return -1;
    /* The copy must not take the place of a standard stream that is closed. */
    int fd = unlink(path) == 0 ? fcntl(named, F_DUPFD, STDERR_FILENO + 1) : -1, error = errno;
    close(named);
    errno = error;
    return fd;
}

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

static _Noreturn void supervise(pid_t child, const sigset_t *signals)
{
    int status = 0, stopped_by = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(signals, NULL);
        if (number > 0 && number != SIGCHLD) {
            stopped_by = number;
            kill(child, SIGKILL);
        }
    }
    scratch_remove();
    int number = stopped_by ? stopped_by : WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (!number)
        _exit(WEXITSTATUS(status));
    if (number != SIGPIPE) {
        fputs(isatty(STDERR_FILENO) ? "\n" : "", stderr);
        print_error_line(
            "%s; %s", number == SIGINT ? "interrupted" : arena_printf(&(struct arena){0}, "ended by signal %d", number),
            *outcome);
    }
    sigprocmask(SIG_UNBLOCK, signals, NULL);
    raise(number);
    _exit(EXIT_ERROR);
}

const char *scratch_begin(struct arena *arena)
{
    sigset_t signals = signals_to_await(), inherited;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, exit statuses would be lost */
    sigprocmask(SIG_BLOCK, &signals, &inherited);
    scratch_make(arena);
    outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        out_of_memory();
    *outcome = "the downloads were removed, and nothing was installed";
    pid_t supervisor = getpid(), child = fork();
    if (child < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (child > 0)
        supervise(child, &signals);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != supervisor)
        _exit(EXIT_ERROR);
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    return scratch;
}

void scratch_set_outcome(const char *text)
{
    *outcome = text;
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
    nftw(directory, count_entry, OPEN_DIRECTORIES, FTW_PHYS);
    return bytes_counted;
}

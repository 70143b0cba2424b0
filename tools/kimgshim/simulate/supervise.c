#include "kimgshim/simulate/supervise.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum {
    STOP_MS = 5000,     /* from a request to stop until the command is killed */
    LEFTOVER_MS = 2000, /* from the command's end until the processes that it left behind are killed */
    TICK_MS = 100,
    BLOCK_SIZE = 65536,
    STREAMS = 3,
};

struct child {
    pid_t pid;
    int streams[STREAMS]; /* our ends of its standard streams; -1 once closed */
    bool in_line[STREAMS];
    int log;
    size_t input_sent;
    bool ended, has_deadline;
    struct deadline deadline;
    struct run_end end;
};

/* ---- signals ---- */

bool supervisor_open(struct supervisor *supervisor)
{
    /* A closed standard stream would give its number to a pipe. */
    for (int fd = 0; fd < STREAMS; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        struct sigaction action;
        if (sigaction(stop_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&handled, stop_signals[i]);
    }
    /* Runs get no input from a terminal, because each would wait for it again. */
    *supervisor = (struct supervisor){.signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK),
                                      .input_ended = isatty(STDIN_FILENO)};
    if (supervisor->signals < 0) {
        print_error_line("cannot watch for signals: %s", strerror(errno));
        return false;
    }
    sigaddset(&handled, SIGPIPE); /* a run need not read its input */
    sigprocmask(SIG_BLOCK, &handled, &supervisor->inherited_mask);
    supervisor->inherited_child_action = signal(SIGCHLD, SIG_DFL);
    return true;
}

/* Returns the next signal that asks us to stop, or 0. */
static int take_stop_signal(struct supervisor *supervisor)
{
    struct signalfd_siginfo info;
    while (read(supervisor->signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD)
            return (int)info.ssi_signo;
    return 0;
}

bool supervisor_should_stop(struct supervisor *supervisor)
{
    if (!supervisor->stop_signal)
        supervisor->stop_signal = take_stop_signal(supervisor);
    return supervisor->stop_signal;
}

static void restore_signals(const struct supervisor *supervisor)
{
    signal(SIGCHLD, supervisor->inherited_child_action);
    sigprocmask(SIG_SETMASK, &supervisor->inherited_mask, NULL);
}

void supervisor_close(struct supervisor *supervisor)
{
    fflush(stdout);
    close(supervisor->signals);
    text_free(&supervisor->input);
    signal(SIGPIPE, signal(SIGPIPE, SIG_IGN)); /* ignoring a signal discards a pending one */
    restore_signals(supervisor);
    if (supervisor->stop_signal)
        raise(supervisor->stop_signal);
}

/* The child has no process group of its own until it has called setsid. */
static void signal_child(const struct child *child, int number)
{
    if (kill(-child->pid, number) != 0 && !child->ended)
        kill(child->pid, number);
}

static void kill_after(struct child *child, int ms)
{
    if (!child->has_deadline)
        child->deadline = deadline_in(ms);
    child->has_deadline = true;
}

/* The first request is passed on, so that the command can clean up. A second one kills it. */
static void stop_child(struct supervisor *supervisor, struct child *child, int number)
{
    signal_child(child, supervisor->stop_signal ? SIGKILL : number);
    if (!supervisor->stop_signal)
        supervisor->stop_signal = number;
    kill_after(child, STOP_MS);
}

/* ---- streams ---- */

static void close_stream(struct child *child, int stream)
{
    if (child->streams[stream] >= 0)
        close(child->streams[stream]);
    child->streams[stream] = -1;
}

static void read_input(struct supervisor *supervisor)
{
    char block[BLOCK_SIZE];
    ssize_t length = read(STDIN_FILENO, block, sizeof block);
    if (length > 0)
        text_add_bytes(&supervisor->input, block, (size_t)length);
    or_exit(supervisor->input.failed ? NULL : "");
    supervisor->input_ended = length == 0 || (length < 0 && errno != EAGAIN);
}

static void send_input(const struct supervisor *supervisor, struct child *child)
{
    ssize_t sent = write(child->streams[STDIN_FILENO], supervisor->input.data + child->input_sent,
                         supervisor->input.length - child->input_sent);
    if (sent > 0)
        child->input_sent += (size_t)sent;
    else if (errno != EAGAIN)
        close_stream(child, STDIN_FILENO);
}

/* The shim writes a message at once, so it is split only if it lies at the end of a full block. */
static bool holds_shim_error(const char *block, size_t length)
{
    static const char start[] = "kimgshim[", rest[] = "]: error: ";
    for (const char *at = block; (at = memmem(at, block + length - at, start, strlen(start)));) {
        at += strlen(start);
        if (starts_with(at + strspn(at, "0123456789"), rest))
            return true;
    }
    return false;
}

static void copy_output(struct supervisor *supervisor, struct child *child, int stream)
{
    char block[BLOCK_SIZE + 1];
    ssize_t length = read(child->streams[stream], block, BLOCK_SIZE);
    if (length <= 0) {
        close_stream(child, stream);
        return;
    }
    block[length] = '\0';
    child->end.printed_error |= holds_shim_error(block, (size_t)length);
    child->in_line[stream] = block[length - 1] != '\n';
    if (child->log >= 0 && !child->end.log_error)
        child->end.log_error = descriptor_write_all(child->log, block, (size_t)length);
    if (descriptor_write_all(stream, block, (size_t)length) == EPIPE && !supervisor->stop_signal)
        stop_child(supervisor, child, SIGPIPE);
}

static void serve_streams(struct supervisor *supervisor, struct child *child)
{
    bool has_unsent = child->input_sent < supervisor->input.length;
    if (!has_unsent && supervisor->input_ended)
        close_stream(child, STDIN_FILENO);
    bool wants_input = child->streams[STDIN_FILENO] >= 0 && !has_unsent;
    struct pollfd waits[] = {
        {wants_input ? STDIN_FILENO : child->streams[STDIN_FILENO], wants_input ? POLLIN : POLLOUT, 0},
        {child->streams[STDOUT_FILENO], POLLIN, 0},
        {child->streams[STDERR_FILENO], POLLIN, 0},
        {supervisor->signals, POLLIN, 0},
    };
    poll(waits, COUNT_OF(waits), child->has_deadline ? TICK_MS : -1);
    if (waits[STDIN_FILENO].revents && wants_input)
        read_input(supervisor);
    else if (waits[STDIN_FILENO].revents)
        send_input(supervisor, child);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (waits[stream].revents)
            copy_output(supervisor, child, stream);
}

/* ---- the child ---- */

static bool has_exited(pid_t pid)
{
    /* The child is not reaped yet, so that no other process can get its id while we signal its group. */
    siginfo_t info = {0};
    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

static void follow(struct supervisor *supervisor, struct child *child)
{
    while (!child->ended || child->streams[STDOUT_FILENO] >= 0 || child->streams[STDERR_FILENO] >= 0) {
        if (child->has_deadline && deadline_has_passed(child->deadline))
            break;
        serve_streams(supervisor, child);
        for (int number; (number = take_stop_signal(supervisor));)
            stop_child(supervisor, child, number);
        child->ended = has_exited(child->pid);
        if (child->ended)
            kill_after(child, LEFTOVER_MS);
    }
    signal_child(child, SIGKILL);
    waitpid(child->pid, &child->end.status, 0);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        /* A slow reader of our output can make the deadline pass while a block is still in a pipe. */
        if (poll(&(struct pollfd){child->streams[stream], POLLIN, 0}, 1, 0) > 0)
            copy_output(supervisor, child, stream);
        if (child->in_line[stream])
            descriptor_write_all(stream, "\n", 1);
    }
}

static void enter_child(const struct supervisor *supervisor, const int ends[STREAMS])
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int stream = 0; stream < STREAMS; stream++)
        dup2(ends[stream], stream);
    restore_signals(supervisor);
}

static bool open_streams(struct child *child, int childs_ends[STREAMS])
{
    for (int stream = 0; stream < STREAMS; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        childs_ends[stream] = ends[stream != STDIN_FILENO];
        child->streams[stream] = ends[stream == STDIN_FILENO];
    }
    return fcntl(child->streams[STDIN_FILENO], F_SETFL, O_NONBLOCK) == 0;
}

struct run_end supervise(struct supervisor *supervisor, int (*start)(void *), void *context, int log)
{
    struct child child = {.pid = -1, .streams = {-1, -1, -1}, .log = log};
    int childs_ends[STREAMS] = {-1, -1, -1};
    /* Shared memory tells a failure to start from a command that itself exits with 127. */
    int *start_status = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(stdout);
    if (start_status != MAP_FAILED && open_streams(&child, childs_ends))
        child.pid = fork();
    if (child.pid == 0) {
        enter_child(supervisor, childs_ends);
        *start_status = start(context);
        _exit(*start_status);
    }
    if (child.pid < 0)
        print_error_line("cannot start a process: %s", strerror(errno));
    for (int stream = 0; stream < STREAMS; stream++)
        if (childs_ends[stream] >= 0)
            close(childs_ends[stream]);
    if (child.pid > 0)
        follow(supervisor, &child);
    for (int stream = 0; stream < STREAMS; stream++)
        close_stream(&child, stream);
    child.end.start_status = child.pid > 0 ? *start_status : EXIT_CANNOT_START;
    if (start_status != MAP_FAILED)
        munmap(start_status, sizeof(int));
    return child.end;
}

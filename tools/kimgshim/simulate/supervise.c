#include "kimgshim/simulate/supervise.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/child.h"
#include "kimgshim/simulate/stop.h"
#include "model/finding.h"
#include "output/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define SHIM_PREFIX "kimgshim["

enum {
    LEFTOVER_MS = 2000, /* from the command's end until the processes that it left behind are killed */
    TICK_MS = 20,
    BLOCK_SIZE = 65536,
    STREAMS = 3,
};

struct child {
    pid_t pid;
    int streams[STREAMS]; /* our ends of its standard streams; -1 once closed */
    bool in_line[STREAMS];
    int log;
    struct replayed_input *input;
    size_t input_sent;
    struct run_end end;
};

/* ---- streams ---- */

static void close_stream(struct child *child, int stream)
{
    if (child->streams[stream] >= 0)
        close(child->streams[stream]);
    child->streams[stream] = -1;
}

static void read_input(struct replayed_input *input)
{
    char block[BLOCK_SIZE];
    ssize_t length = read(STDIN_FILENO, block, sizeof block);
    if (length > 0)
        text_add_bytes(&input->bytes, block, (size_t)length);
    input->ended = length == 0 || (length < 0 && errno != EAGAIN);
}

static void send_input(struct child *child)
{
    ssize_t sent = write(child->streams[STDIN_FILENO], child->input->bytes.data + child->input_sent,
                         child->input->bytes.length - child->input_sent);
    if (sent > 0)
        child->input_sent += (size_t)sent;
    else if (errno != EAGAIN)
        close_stream(child, STDIN_FILENO);
}

/* The shim writes a message at once, so it is split only if it lies at the end of a full block. */
static void note_shim_messages(struct run_end *end, const char *block, size_t length)
{
    static const char start[] = SHIM_PREFIX;
    for (const char *at = block; (at = memmem(at, block + length - at, start, strlen(start)));) {
        at += strlen(start);
        at += strspn(at, "0123456789");
        end->printed[SEVERITY_ERROR] |= starts_with(at, "]: error: ");
        end->printed[SEVERITY_WARNING] |= starts_with(at, "]: warning: ");
    }
}

/* The shim saw a pipe, so its messages are wrapped here for a terminal. Returns 0, or an errno. */
static int pass_on(int stream, const char *block, size_t length)
{
    size_t width = terminal_width(stream);
    if (!width || strlen(block) != length || !strstr(block, SHIM_PREFIX))
        return descriptor_write_all(stream, block, length);
    struct text line = {0}, out = {0};
    for (bool in_message = false; *block; block += line.length) {
        text_truncate(&line, 0);
        text_add_bytes(&line, block, strcspn(block, "\n") + (strchr(block, '\n') != NULL));
        in_message = starts_with(block, SHIM_PREFIX) || (in_message && starts_with(block, "  "));
        if (in_message && strchr(block, '\n'))
            layout_add_message(&out, or_exit(line.data), width);
        else
            text_add(&out, or_exit(line.data));
    }
    int error = descriptor_write_all(stream, out.data, out.length);
    text_free(&line);
    text_free(&out);
    return error;
}

static void copy_output(struct child *child, int stream)
{
    char block[BLOCK_SIZE + 1];
    ssize_t length = read(child->streams[stream], block, BLOCK_SIZE);
    if (length <= 0) {
        close_stream(child, stream);
        return;
    }
    block[length] = '\0';
    note_shim_messages(&child->end, block, (size_t)length);
    child->in_line[stream] = block[length - 1] != '\n';
    if (child->log >= 0 && !child->end.log_error)
        child->end.log_error = descriptor_write_all(child->log, block, (size_t)length);
    if (pass_on(stream, block, (size_t)length) == EPIPE && !stop_signal())
        stop_request(SIGPIPE);
}

static void serve_streams(struct child *child)
{
    bool has_unsent = child->input_sent < child->input->bytes.length;
    if (!has_unsent && child->input->ended)
        close_stream(child, STDIN_FILENO);
    bool wants_input = child->streams[STDIN_FILENO] >= 0 && !has_unsent;
    struct pollfd waits[] = {
        {wants_input ? STDIN_FILENO : child->streams[STDIN_FILENO], wants_input ? POLLIN : POLLOUT, 0},
        {child->streams[STDOUT_FILENO], POLLIN, 0},
        {child->streams[STDERR_FILENO], POLLIN, 0},
    };
    poll(waits, COUNT_OF(waits), TICK_MS);
    if (waits[STDIN_FILENO].revents && wants_input)
        read_input(child->input);
    else if (waits[STDIN_FILENO].revents)
        send_input(child);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (waits[stream].revents)
            copy_output(child, stream);
}

/* ---- the child ---- */

static void follow(struct child *child)
{
    /* The child is reaped last, so that no other process can get its id while we signal its group. */
    stop_set_child(child->pid);
    while (!child_has_ended(child->pid))
        serve_streams(child);
    struct deadline deadline = deadline_in(LEFTOVER_MS);
    while ((child->streams[STDOUT_FILENO] >= 0 || child->streams[STDERR_FILENO] >= 0) && !deadline_has_passed(deadline))
        serve_streams(child);
    stop_signal_child(SIGKILL);
    stop_set_child(0);
    waitpid(child->pid, &child->end.status, 0);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        /* A slow reader of our output can make the deadline pass while a block is still in a pipe. */
        if (poll(&(struct pollfd){child->streams[stream], POLLIN, 0}, 1, 0) > 0)
            copy_output(child, stream);
        if (child->in_line[stream])
            descriptor_write_all(stream, "\n", 1);
    }
}

/* Shared with the child, to tell a failure to start from a command that itself exits with 127. */
static bool *exited_before_exec;

static void note_exit(void)
{
    *exited_before_exec = true;
}

static void enter_child(const int ends[STREAMS])
{
    atexit(note_exit);
    stop_unwatch();
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int stream = 0; stream < STREAMS; stream++)
        dup2(ends[stream], stream);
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

struct run_end supervise(void (*start)(void *), void *context, struct replayed_input *input, int log)
{
    struct child child = {.log = log, .input = input};
    int childs_ends[STREAMS];
    exited_before_exec = mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(stdout);
    if (exited_before_exec == MAP_FAILED || !open_streams(&child, childs_ends) || (child.pid = fork()) < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (child.pid == 0) {
        enter_child(childs_ends);
        start(context);
    }
    for (int stream = 0; stream < STREAMS; stream++)
        close(childs_ends[stream]);
    follow(&child);
    for (int stream = 0; stream < STREAMS; stream++)
        close_stream(&child, stream);
    child.end.start_status = *exited_before_exec ? WEXITSTATUS(child.end.status) : 0;
    munmap(exited_before_exec, sizeof(bool));
    return child.end;
}

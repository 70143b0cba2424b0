#include "runtime/log.h"

#include "base/text.h"
#include "base/util.h"
#include "host/urls.h"
#include "output/layout.h"
#include "runtime/stderr.h"

#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/uio.h>

enum {
    WRITE_TIMEOUT_MS = 5000 /* how long to wait on a full pipe that nobody reads */
};

static const int write_signals[] = {SIGPIPE, SIGXFSZ};

void quiet_writes_begin(struct quiet_writes *quiet)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigemptyset(&quiet->pending);
    for (size_t i = 0; i < COUNT_OF(write_signals); i++)
        sigaddset(&blocked, write_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &quiet->mask);
    sigpending(&quiet->pending);
}

void quiet_writes_end(const struct quiet_writes *quiet)
{
    for (size_t i = 0; i < COUNT_OF(write_signals); i++) {
        if (sigismember(&quiet->pending, write_signals[i]))
            continue; /* the signal was already pending, so it is the program's */
        sigset_t ours;
        sigemptyset(&ours);
        sigaddset(&ours, write_signals[i]);
        sigtimedwait(&ours, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &quiet->mask, NULL);
}

/* If a sandbox forbids poll, the descriptor counts as ready. */
static bool is_ready(int fd, int wait_ms)
{
    int ready = poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, wait_ms);
    return ready > 0 || (ready < 0 && errno != EINTR);
}

/* Returns 0 once every byte is written, or else an errno. */
static int write_whole(int fd, const char *bytes, size_t length)
{
    enum {
        STEP_MS = 50
    };
    for (int waited = 0; fd >= 0 && length && waited < WRITE_TIMEOUT_MS;) {
        bool ready = is_ready(fd, STEP_MS);
        ssize_t written = ready ? write(fd, bytes, length) : 0;
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return errno;
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        } else {
            waited += STEP_MS;
        }
    }
    return length ? EAGAIN : 0;
}

/* If memory runs out, the message is written as it is. */
static void write_wrapped(int fd, const char *message)
{
    struct text wrapped = {0};
    size_t width = terminal_width(fd);
    if (width)
        layout_add_message(&wrapped, message, width);
    message = width && !wrapped.failed ? text_str(&wrapped) : message;
    write_whole(fd, message, strlen(message));
    text_free(&wrapped);
}

const char *error_in_words(int error)
{
    locale_t english = newlocale(LC_ALL_MASK, "C", NULL);
    const char *words = english ? strerror_l(error, english) : "unknown error";
    if (english)
        freelocale(english);
    return words;
}

static int append_to(const char *path, const char *bytes, size_t length)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd < 0)
        return errno;
    int error = write_whole(fd, bytes, length);
    /* NFS reports a full disk only when the file is closed. */
    return close(fd) != 0 && errno != EINTR && !error ? errno : error;
}

/* NOLINTNEXTLINE(misc-no-recursion): the note goes to stderr, which leads to no further note */
void log_write(const char *log, const char *message)
{
    static atomic_flag error_printed = ATOMIC_FLAG_INIT;
    struct quiet_writes quiet;
    quiet_writes_begin(&quiet);
    int error = log ? append_to(log, message, strlen(message)) : 0;
    if (error && !atomic_flag_test_and_set(&error_printed))
        log_line(NULL, "note", "cannot write to KIMGSHIM_LOG=%s: %s; using stderr", log, error_in_words(error));
    if (error || !log)
        write_wrapped(original_stderr(), message);
    quiet_writes_end(&quiet);
}

void log_write_to(int fd, const char *message)
{
    struct quiet_writes quiet;
    quiet_writes_begin(&quiet);
    write_wrapped(fd, message);
    quiet_writes_end(&quiet);
}

/* The pid is removed again, because a forked child may be the one that prints the text. */
const char *log_prepare(struct arena *arena, const char *text)
{
    size_t width = text ? terminal_width(STDERR_FILENO) : 0;
    if (!width)
        return text;
    struct text wrapped = {0};
    const char *whole = arena_printf(arena, "kimgshim[%ld]: %s", (long)getpid(), text);
    layout_add_message(&wrapped, whole ? whole : "", width);
    whole = text_to_arena(arena, &wrapped);
    return whole && strchr(whole, ' ') ? strchr(whole, ' ') + 1 : text;
}

void log_without_waiting(const char *text)
{
    if (!is_original_stderr(STDERR_FILENO) || !is_ready(STDERR_FILENO, 0))
        return;
    char start[48];
    int length = snprintf(start, sizeof start, "kimgshim[%ld]: ", (long)getpid());
    struct quiet_writes quiet;
    quiet_writes_begin(&quiet);
    (void)!writev(STDERR_FILENO, (struct iovec[]){{start, (size_t)length}, {(void *)text, strlen(text)}}, 2);
    quiet_writes_end(&quiet);
}

/* NOLINTNEXTLINE(misc-no-recursion): as for log_write */
void log_line(const char *log, const char *label, const char *format, ...)
{
    struct text words = {0}, line = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&words, format, args);
    va_end(args);
    text_addf(&line, "kimgshim[%ld]: %s: ", (long)getpid(), label);
    text_add_shown(&line, text_str(&words));
    text_free_part(&line, &words);
    text_truncate(&line, PIPE_BUF - 1);
    text_add(&line, "\n");
    if (!line.failed)
        log_write(log, line.data);
    text_free(&line);
}

#include "ending/ptxas.h"

#include "advice/advice.h"
#include "base/clock.h"
#include "base/files.h"
#include "ending/refusal.h"
#include "host/process.h"
#include "runtime/log.h"
#include "track/progress.h"
#include "verdict/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#define NOTE_DIRECTORY "/dev/shm"
#define NOTE_PREFIX "kimgshim-ptxas-"

enum {
    MOST_ANCESTORS = 8, /* a shell, nvcc or a pool of workers may lie between */
    MAPS_LIMIT = 16 << 20,
    COMMAND_LIMIT = 64 << 10,
    NOTE_LIFE_SECONDS = 3600,
};

struct refusal_note {
    int64_t time;
    int status;
    unsigned release;
    struct request request;
    char path[PATH_MAX];
};

bool process_is_ptxas(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    return path && starts_with(file_name_of(path), "ptxas");
}

struct note_name {
    char path[96];
};

/* Containers may share the directory, and each numbers its own processes, so the name includes the PID namespace. */
static struct note_name note_of(long pid)
{
    struct note_name name;
    struct stat space = {0};
    (void)stat("/proc/self/ns/pid", &space);
    snprintf(name.path, sizeof name.path, NOTE_DIRECTORY "/" NOTE_PREFIX "%ju-%ld", (uintmax_t)space.st_ino, pid);
    return name;
}

/* A note is stale if its process has ended. That cannot be checked in another PID namespace, so there the note's age
 * decides. */
static bool is_stale(const char *path)
{
    struct stat status;
    long pid = strtol(strrchr(path, '-') + 1, NULL, 10);
    if (pid > 0 && same_string(path, note_of(pid).path))
        return kill((pid_t)pid, 0) != 0 && errno == ESRCH;
    return lstat(path, &status) == 0 && time(NULL) - status.st_mtime > NOTE_LIFE_SECONDS;
}

/* A program that survives a refusal never looks for its note. */
static void remove_stale_notes(struct arena *arena)
{
    struct strings names = directory_list(arena, NOTE_DIRECTORY, NOTE_PREFIX, "");
    for (size_t i = 0; i < names.count; i++) {
        const char *path = path_in(arena, NOTE_DIRECTORY, names.items[i]);
        if (path && is_stale(path))
            unlink(path);
    }
}

static void leave_note(const char *path, const struct refusal_note *note)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    struct quiet_writes quiet;
    quiet_writes_begin(&quiet);
    descriptor_write_all(fd, (const char *)note, sizeof *note);
    quiet_writes_end(&quiet);
    close(fd);
}

static long parent_of_process(struct arena *arena, long pid)
{
    const char *status = read_small_file(arena, arena_printf(arena, "/proc/%ld/status", pid), PATH_MAX, NULL);
    const char *line = status ? strstr(status, "\nPPid:") : NULL;
    return line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

static bool uses_cuda(struct arena *arena, long pid)
{
    const char *maps = read_small_file(arena, arena_printf(arena, "/proc/%ld/maps", pid), MAPS_LIMIT, NULL);
    return maps && strstr(maps, "/libcuda.so") && strstr(maps, "/libkimgshim.so");
}

static bool shares_stderr_with(struct arena *arena, long pid)
{
    const char *path = arena_printf(arena, "/proc/%ld/fd/%d", pid, STDERR_FILENO);
    struct stat own, other;
    return path && fstat(STDERR_FILENO, &own) == 0 && stat(path, &other) == 0 && own.st_dev == other.st_dev &&
           own.st_ino == other.st_ino;
}

static struct compiler compiler_of_note(struct arena *arena, const struct refusal_note *note)
{
    return (struct compiler){"ptxas", note->release, arena_strdup(arena, note->request.image), .used = true,
                             .file.path = arena_strdup(arena, note->path)};
}

/* Prints one line after ptxas's own error message. ptxas does not know the GPU, so the requested architecture is used
 * for it. */
static void add_to_complaint(struct arena *arena, const struct refusal_note *note, unsigned sm)
{
    struct finding finding = {.origin = ORIGIN_COMPILER,
                              .compiler = compiler_of_note(arena, note),
                              .device = {-1, sm, NULL},
                              .target.sm = sm};
    finding.library.path = finding.compiler.file.path;
    finding_judge(&finding);
    const char *line = arena->exhausted ? NULL : refusal_line(arena, finding);
    if (line)
        log_write(NULL, line);
}

static void tell_ancestors(struct arena *arena, const struct refusal_note *note, unsigned sm)
{
    long nearest = 0, pid = getppid();
    for (int i = 0; i < MOST_ANCESTORS && pid > 0; i++, pid = parent_of_process(arena, pid)) {
        if (!uses_cuda(arena, pid))
            continue;
        nearest = nearest ? nearest : pid;
        leave_note(note_of(pid).path, note);
    }
    if (!nearest)
        return;
    remove_stale_notes(arena);
    /* If ptxas writes to the program's own stderr, no line is added. The user would see it even if the program was only
     * probing. */
    if (!shares_stderr_with(arena, nearest))
        add_to_complaint(arena, note, sm);
}

void ptxas_failed(int status)
{
    struct arena arena = {0};
    struct strings words = command_words(&arena, COMMAND_LIMIT);
    struct refusal_note note = {
        .time = time_of_day(), .status = status, .request = request_in(words.items, words.count)};
    struct image asked;
    if (image_of_name(note.request.image, &asked) && readlink("/proc/self/exe", note.path, sizeof note.path - 1) > 0) {
        note.release = compiler_release(note.path);
        if (judge_request(&asked, note.release) != CAUSE_NONE)
            tell_ancestors(&arena, &note, asked.sm);
    }
    arena_free(&arena);
}

/* Any user can write to the directory, so only a note of our own user is believed. */
static bool take_note(const char *path, struct refusal_note *note)
{
    struct stat status;
    struct source file;
    if (lstat(path, &status) != 0 || status.st_uid != geteuid() || !source_open(path, &file))
        return false;
    bool whole = file.size == sizeof *note && source_read(&file, 0, note, sizeof *note);
    source_close(&file);
    unlink(path);
    note->path[sizeof note->path - 1] = note->request.image[sizeof note->request.image - 1] = '\0';
    return whole;
}

bool ptxas_left_note(void)
{
    return path_exists(note_of(getpid()).path);
}

bool ptxas_take_refusal(struct arena *arena, struct finding *finding, int64_t *time)
{
    struct refusal_note note;
    if (!take_note(note_of(getpid()).path, &note) || !happened_in_this_run(note.time) || progress_since(note.time))
        return false;
    if (!refusal_describe(arena, compiler_of_note(arena, &note), note.request.image, finding))
        return false;
    finding->call = "ptxas";
    finding->error = note.status;
    *time = note.time;
    return !arena->exhausted;
}

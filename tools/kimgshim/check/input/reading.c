#include "kimgshim/check/input/reading.h"

#include "kimgshim/check/input/names.h"
#include "kimgshim/check/input/process.h"
#include "kimgshim/check/input/walk.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <sys/resource.h>

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#endif

/* Our own limits bound each image, but not the memory that a compressed stream's header can ask for. A sanitizer build
 * is not capped, because it needs far more. Returns the limit as it was. */
static struct rlimit cap_memory(void)
{
    struct rlimit before = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &before);
#ifndef SANITIZED
    const rlim_t cap = (rlim_t)3 << 30;
    if (before.rlim_cur > cap)
        setrlimit(RLIMIT_DATA, &(struct rlimit){cap, before.rlim_max});
#endif
    return before;
}

void inputs_read(struct arena *arena, const struct input_request *request, struct inputs *inputs)
{
    /* libarchive returns no name for a member whose UTF-8 name cannot be represented in the locale. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
    /* A spool that reaches `ulimit -f` must get an error, as it does on a full disk. */
    sighandler_t on_file_size = signal(SIGXFSZ, SIG_IGN);
    struct reading reading = {.arena = arena, .request = request, .inputs = inputs};
    struct rlimit uncapped = cap_memory();
    progress_start(&reading.progress);
    walk_paths(&reading);
    if (request->pid)
        read_process(&reading);
    progress_clear(&reading.progress);
    setrlimit(RLIMIT_DATA, &uncapped);
    signal(SIGXFSZ, on_file_size);
}

struct top_entry *reading_add(struct reading *reading, const char *path, const struct contents *contents)
{
    if (contents_are_empty(contents))
        return NULL;
    return inputs_add(reading->arena, reading->inputs, reading->argument, path, contents);
}

void reading_add_errno(struct reading *reading, const char *path, const char *what)
{
    reading_add(reading, path,
                &(struct contents){.error = arena_printf(reading->arena, "%s: %s", what, strerror(errno))});
}

bool reading_ignores(struct reading *reading, const char *path)
{
    bool ignored = path_is_ignored(&reading->request->ignore, path, reading->argument);
    reading->inputs->files_ignored += ignored;
    return ignored;
}

/* The error gets an entry of its own, because a lack of room must not be tolerated as damage in test data is. */
void reading_confirm_spool(struct reading *reading, const struct input *input, const struct spool *spool)
{
    if (spool->trouble && !input->ignored)
        reading_add(reading, input->path, &(struct contents){.error = spool_explain(reading->arena, spool)});
}

bool input_make_seekable(struct input *input)
{
    struct spool *spool = input->spool;
    input->spool = NULL;
    return !spool || spool_finish(spool, &input->source);
}

#include "kimgshim/check/name_trial.h"

#include "report/names.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READABLE_LIMIT = 1 << 20,       /* the longest real names have a few dozen kilobytes */
    MICROSECONDS_PER_NAME = 200000, /* of CPU time: far more than a name within the limit takes */
};

static bool is_within_limit(const char *mangled)
{
    struct arena arena = {0};
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = MICROSECONDS_PER_NAME}, NULL);
    const char *name = name_demangle(&arena, mangled);
    bool within = !name || strlen(name) <= READABLE_LIMIT;
    arena_free(&arena);
    return within;
}

/* Ends, by itself or by the timer's signal, with *next at the first record that fails. */
static _Noreturn void try_records(const struct survey *survey, volatile size_t *next)
{
    signal(SIGVTALRM, SIG_DFL);
    for (; *next < survey->record_count; ++*next) {
        const struct answer *answers = survey->records[*next].answers;
        for (size_t gpu = 0; answers && gpu < survey->request->machine.device_count; gpu++)
            for (size_t i = 0; i < answers[gpu].kernels.count; i++)
                if (!is_within_limit(answers[gpu].kernels.items[i]))
                    _exit(1);
    }
    _exit(0);
}

static void refuse(const struct survey *survey, struct record *record)
{
    record->trouble = "a kernel's name, once demangled, is longer than the limit of 1 MiB";
    for (size_t gpu = 0; record->answers && gpu < survey->request->machine.device_count; gpu++)
        record->answers[gpu].kernels.count = 0;
}

void name_trial_run(struct survey *survey)
{
    size_t *next = mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (next == MAP_FAILED)
        return;
    for (pid_t child; *next < survey->record_count && (child = fork()) >= 0; ++*next) {
        if (child == 0)
            try_records(survey, next);
        waitpid(child, NULL, 0);
        if (*next < survey->record_count)
            refuse(survey, &survey->records[*next]);
    }
    munmap(next, sizeof *next);
}

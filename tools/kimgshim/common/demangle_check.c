#include "kimgshim/common/demangle_check.h"

#include "base/demangle.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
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

/* Runs in the child. It exits, or is killed by the timer's signal, with *next at the first name that fails. */
static _Noreturn void try_names(const char *const *names, size_t count, volatile size_t *next)
{
    signal(SIGVTALRM, SIG_DFL);
    while (*next < count && is_within_limit(names[*next]))
        ++*next;
    _exit(0);
}

size_t demangle_check(const char *const *names, size_t count)
{
    if (count == 0)
        return 0;
    size_t *next = mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (next == MAP_FAILED)
        return count;
    pid_t child = fork();
    if (child == 0)
        try_names(names, count, next);
    if (child > 0)
        waitpid(child, NULL, 0);
    size_t first_failed = child > 0 ? *next : count;
    munmap(next, sizeof *next);
    return first_failed;
}

/* Warns when a program will not reach the simulated GPU, because CUDA would only say that there is no device. */
#include "wrap.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define OWN_NAME "libsimgpu.so"

/* ---- another library takes the calls ---- */

static void name_bypass(const char *call, void *function)
{
    Dl_info owner;
    print_line("the simulated GPU cannot come up: %s defines %s and does not pass it on; " OWN_NAME
               " must come before it in LD_PRELOAD",
               dladdr(function, &owner) && *owner.dli_fname ? owner.dli_fname : "the program", call);
}

/* The calls go through the loader's order, as libcuda's do. The kernel would answer each of them differently. */
void warn_if_bypassed(int control_fd)
{
    static atomic_flag checked = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&checked))
        return;
    int saved = errno;
    if (ioctl(control_fd, _IO('F', ESC_REGISTER_FD), NULL) != 0)
        name_bypass("ioctl", ioctl);
    else if (mmap(NULL, PAGE, PROT_READ, MAP_SHARED, control_fd, 0) == MAP_FAILED && errno != EINVAL)
        name_bypass("mmap", mmap);
    errno = saved;
}

/* ---- a new program is started without this library ---- */

static const char *value_in(char *const *environment, const char *assignment)
{
    for (; environment && *environment; environment++)
        if (!strncmp(*environment, assignment, strlen(assignment)))
            return *environment + strlen(assignment);
    return NULL;
}

/* A wholly new environment gets no warning, because programs give one to helpers that need no GPU. */
static void warn_if_dropped(const char *program, char *const *environment)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT; /* a search of PATH makes several attempts */
    const char *preload = value_in(environment, "LD_PRELOAD=");
    if (!value_in(environment, "SIMGPU=") || (preload && strstr(preload, OWN_NAME)) ||
        atomic_flag_test_and_set(&warned))
        return;
    const char *slash = strrchr(program, '/');
    print_line("%s will find no simulated GPU, because " OWN_NAME " was taken out of LD_PRELOAD; to add a library, "
               "use LD_PRELOAD=$LD_PRELOAD:LIBRARY",
               slash ? slash + 1 : program);
}

#define WRAP_EXEC(name)                                          \
    WRAP(int, name, const char *program, char *const *arguments) \
    {                                                            \
        warn_if_dropped(program, environ);                       \
        return NEXT(name)(program, arguments);                   \
    }

#define WRAP_EXEC_WITH_ENVIRONMENT(name)                                                   \
    WRAP(int, name, const char *program, char *const *arguments, char *const *environment) \
    {                                                                                      \
        warn_if_dropped(program, environment);                                             \
        return NEXT(name)(program, arguments, environment);                                \
    }

#define WRAP_SPAWN(name)                                                                        \
    WRAP(int, name, pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions, \
         const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) \
    {                                                                                           \
        warn_if_dropped(program, environment);                                                  \
        return NEXT(name)(pid, program, actions, attributes, arguments, environment);           \
    }

WRAP_EXEC(execv)
WRAP_EXEC(execvp)
WRAP_EXEC_WITH_ENVIRONMENT(execve)
WRAP_EXEC_WITH_ENVIRONMENT(execvpe)
WRAP_SPAWN(posix_spawn)
WRAP_SPAWN(posix_spawnp)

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

/* ---- a new program is started without the simulator's variables ---- */

static const char *value_in(char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (!strncmp(*environment, name, length) && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

/* The variables that a program needs to find the simulated machine, and whether this process got each. */
static struct {
    const char *name;
    const char *part; /* what its value must hold; NULL for the value of SIMGPU_LIBRARY_PATH */
    bool inherited;
} needs[] = {{"LD_PRELOAD", OWN_NAME, false}, {"LD_LIBRARY_PATH", NULL, false}, {"SIMGPU", "", false}};

static bool has_need(char *const *environment, size_t need)
{
    const char *value = value_in(environment, needs[need].name);
    const char *part = needs[need].part ? needs[need].part : value_in(environment, "SIMGPU_LIBRARY_PATH");
    return value && part && strstr(value, part);
}

__attribute__((constructor)) static void note_inherited_needs(void)
{
    for (size_t i = 0; i < COUNT(needs); i++)
        needs[i].inherited = has_need(environ, i);
}

/* A wholly new environment gets no warning, because programs give one to helpers that need no GPU. It lacks
 * SIMGPU_LIBRARY_PATH, which `simulate` sets. */
static void warn_if_dropped(const char *program, char *const *environment)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT; /* a search of PATH makes several attempts */
    const char *slash = strrchr(program, '/');
    for (size_t i = 0; i < COUNT(needs) && value_in(environment, "SIMGPU_LIBRARY_PATH"); i++)
        if (needs[i].inherited && !has_need(environment, i) && !atomic_flag_test_and_set(&warned))
            print_line("%s may not find the simulated GPU, because %s no longer has what 'kimgshim simulate' put there",
                       slash ? slash + 1 : program, needs[i].name);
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

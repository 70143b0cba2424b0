/* Finds the definitions to which the wrappers forward. */
#include "wrap.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#ifdef __aarch64__
#define FIRST_VERSION "GLIBC_2.17"
#else
#define FIRST_VERSION "GLIBC_2.2.5"
#endif

/* Before glibc 2.36, RTLD_NEXT finds the oldest version of a function, and these have changed since. */
static const struct {
    const char *name, *version;
} current_versions[] = {
    {"realpath", "GLIBC_2.3"},     {"glob", "GLIBC_2.27"},         {"glob64", "GLIBC_2.27"},
    {"posix_spawn", "GLIBC_2.15"}, {"posix_spawnp", "GLIBC_2.15"},
};

extern struct next __start_simgpu_next[] __attribute__((visibility("hidden")));
extern struct next __stop_simgpu_next[] __attribute__((visibility("hidden")));

/* libc's own dlsym is used, because the shim replaces it, and tests of the shim rely on simgpu. */
static void *next_default_version(const char *name)
{
    static void *_Atomic libc_dlsym;
    if (!libc_dlsym)
        atomic_store(&libc_dlsym, dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION));
    void *(*find)(void *, const char *) = atomic_load(&libc_dlsym);
    return find ? find(RTLD_NEXT, name) : NULL;
}

static void *look_up(const char *name)
{
    void *function = NULL;
    for (size_t i = 0; i < COUNT(current_versions); i++)
        if (!strcmp(name, current_versions[i].name))
            function = dlvsym(RTLD_NEXT, name, current_versions[i].version);
    if (!function)
        function = next_default_version(name);
    /* Functions that glibc keeps only for old programs, such as __xstat, have no default version. */
    if (!function)
        function = dlvsym(RTLD_NEXT, name, FIRST_VERSION);
    if (!function)
        dlerror();
    return function;
}

int fail(int error)
{
    errno = error;
    return -1;
}

/* A program can find a wrapper with dlsym although its glibc is too old to have the function. */
static int not_in_this_libc(void)
{
    return fail(ENOSYS);
}

void *next_function(struct next *next)
{
    if (!next->function) {
        int saved = errno;
        void *function = look_up(next->name);
        atomic_store(&next->function, function ? function : (void *)not_in_this_libc);
        errno = saved;
    }
    return next->function;
}

/* All lookups are made at start-up, so that no wrapper enters the loader later, in a signal handler or after vfork. */
__attribute__((constructor)) void find_next_functions(void)
{
    for (struct next *next = __start_simgpu_next; next < __stop_simgpu_next; next++)
        next_function(next);
}

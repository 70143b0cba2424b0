/* Threads do a seeded mixture of launches, loads, failures, forks, dlopen, dlclose and walks of the loader's list, some
 * of them under the program's own mutex. Any unexpected result ends the program, and a deadlock ends in SIGALRM.
 * Each thread has three libraries that only it opens: one that launches, one that fails to, and a launcher.
 * RUNTIME is "own" if closing the first two unloads their CUDA runtime, and "resident" otherwise.
 * usage: mixed SEED STEPS UNLOADABLE-LIBRARY (RUNTIME GOOD BAD LAUNCHER)... */
#include "actions.h"

#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Like the GIL, it is taken inside walks and held across CUDA calls. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* glibc's own lock stays locked in a child that was forked during a walk or a dlopen, so a fork waits for those. */
static pthread_rwlock_t loader_users = PTHREAD_RWLOCK_INITIALIZER;

/* Unloading a runtime frees an entry of a list in the context, which the driver reads without a lock for every other
 * runtime's calls. That can crash without the shim, so the unloading waits for those calls. Taken before `mutex`. */
static pthread_rwlock_t runtime_users = PTHREAD_RWLOCK_INITIALIZER;

static struct {
    const char *name;
    int expected;
    bool uses_runtime;
    action *run;
} actions[] = {{"good_load", 0, false, NULL},         {"bad_load", 209, false, NULL},
               {"good_launch", 0, true, NULL},        {"bad_launch", 209, true, NULL},
               {"optional_lookup", 500, false, NULL}, {"first_launch", 0, false, NULL}};

static int (*launch_from)(const char *path, int (*close_library)(void *)), (*libc_dlclose)(void *);
static const char *unloadable;
static long steps;

struct worker {
    pthread_t thread;
    unsigned seed;
    bool own_runtime;
    char **libraries;
};

static void expect(const char *what, int result, int expected)
{
    if (result != expected) {
        printf("%s gave %d, not %d\n", what, result, expected);
        exit(3);
    }
}

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static int in_walk(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size, (void)context;
    lock();
    unlock();
    return 0;
}

static void fork_and_wait(void)
{
    int status;
    pthread_rwlock_wrlock(&loader_users);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(dlclose(dlopen("libresolv.so.2", RTLD_NOW)));
    }
    pthread_rwlock_unlock(&loader_users);
    waitpid(child, &status, 0);
    expect("a child", status, 0);
}

static _Thread_local int (*close_library)(void *);

static int close_with_its_runtime(void *library)
{
    pthread_rwlock_unlock(&runtime_users);
    pthread_rwlock_wrlock(&runtime_users);
    return close_library(library);
}

static void use_library(struct worker *worker, int choice)
{
    const char *path = worker->libraries[choice];
    bool uses_runtime = choice != 2;
    close_library = rand_r(&worker->seed) % 2 ? dlclose : libc_dlclose;
    if (uses_runtime)
        pthread_rwlock_rdlock(&runtime_users);
    expect(path, launch_from(path, uses_runtime && worker->own_runtime ? close_with_its_runtime : close_library),
           choice == 1 ? 209 : 0);
    if (uses_runtime)
        pthread_rwlock_unlock(&runtime_users);
}

static void use_loader(struct worker *worker)
{
    int choice = rand_r(&worker->seed) % 6;
    pthread_rwlock_rdlock(&loader_users);
    if (choice < 3)
        use_library(worker, choice);
    else if (choice == 3)
        expect(unloadable, dlopen(unloadable, RTLD_NOW) != NULL, false);
    else
        dl_iterate_phdr(in_walk, NULL);
    pthread_rwlock_unlock(&loader_users);
}

static void use_cuda(struct worker *worker)
{
    size_t choice = rand_r(&worker->seed) % (sizeof actions / sizeof *actions);
    bool locked = rand_r(&worker->seed) % 2;
    if (actions[choice].uses_runtime)
        pthread_rwlock_rdlock(&runtime_users);
    if (locked)
        lock();
    expect(actions[choice].name, actions[choice].run(), actions[choice].expected);
    if (locked)
        unlock();
    if (actions[choice].uses_runtime)
        pthread_rwlock_unlock(&runtime_users);
}

static void *work(void *context)
{
    struct worker *worker = context;
    for (long step = 0; step < steps; step++) {
        int choice = rand_r(&worker->seed) % 40;
        if (choice == 0)
            fork_and_wait();
        else
            (choice < 16 ? use_loader : use_cuda)(worker);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct worker workers[16];
    int count = (argc - 4) / 4;
    if (count < 1 || count > 16)
        return 2;
    steps = strtol(argv[2], NULL, 10);
    unloadable = argv[3];
    pthread_atfork(lock, unlock, unlock);
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        actions[i].run = action_named(actions[i].name);
    launch_from = (void *)action_named("launch_from");
    libc_dlclose = dlsym(dlopen("libc.so.6", RTLD_NOW), "dlclose");
    alarm(200);
    for (int i = 0; i < count; i++) {
        workers[i] = (struct worker){.seed = strtoul(argv[1], NULL, 10) * 100 + i,
                                     .own_runtime = strcmp(argv[4 + 4 * i], "own") == 0,
                                     .libraries = &argv[5 + 4 * i]};
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    printf("%ld steps\n", count * steps);
    return 0;
}

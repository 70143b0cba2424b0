/* Threads do a seeded mixture of launches, loads, failures, forks, dlopen, dlclose and walks of the loader's list, some
 * of them under the program's own mutex. Any unexpected result ends the program, and a deadlock ends in SIGALRM.
 * Each thread has three libraries that only it opens: one that launches, one that fails to, and a launcher.
 * usage: mixed SEED STEPS UNLOADABLE-LIBRARY (GOOD BAD LAUNCHER)... */
#include "actions.h"

#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

/* Like the GIL, it is taken inside walks and held across CUDA calls. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* glibc's own lock stays locked in a child that was forked during a walk or a dlopen, so a fork waits for those. */
static pthread_rwlock_t loader_users = PTHREAD_RWLOCK_INITIALIZER;

static struct {
    const char *name;
    int expected;
    action *run;
} actions[] = {{"good_load", 0, NULL},    {"bad_load", 209, NULL},        {"good_launch", 0, NULL},
               {"bad_launch", 209, NULL}, {"optional_lookup", 500, NULL}, {"first_launch", 0, NULL}};

static int (*launch_from)(const char *path, int (*close_library)(void *)), (*libc_dlclose)(void *);
static const char *unloadable;
static long steps;

struct worker {
    pthread_t thread;
    unsigned seed;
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

static void use_loader(struct worker *worker)
{
    int choice = rand_r(&worker->seed) % 6;
    pthread_rwlock_rdlock(&loader_users);
    if (choice < 3)
        expect(worker->libraries[choice],
               launch_from(worker->libraries[choice], rand_r(&worker->seed) % 2 ? dlclose : libc_dlclose),
               choice == 1 ? 209 : 0);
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
    if (locked)
        lock();
    expect(actions[choice].name, actions[choice].run(), actions[choice].expected);
    if (locked)
        unlock();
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
    int count = (argc - 4) / 3;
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
        workers[i] = (struct worker){.seed = strtoul(argv[1], NULL, 10) * 100 + i, .libraries = &argv[4 + 3 * i]};
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    printf("%ld steps\n", count * steps);
    return 0;
}

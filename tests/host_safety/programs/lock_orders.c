/* Does an action while another thread holds one of the process's locks, and prints the result. A deadlock ends in
 * SIGALRM. PLACE is where that lock is held: walk, constructor, fork or child.
 *   beside  the action runs with the program's mutex held, and the other thread waits for that mutex in PLACE
 *   inside  the action runs in PLACE, and the other thread keeps loading modules
 * usage: lock_orders beside|inside PLACE ACTION CONSTRUCTOR-LIBRARY */
#include "actions.h"

#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FORKS_WITH_CHILD_ACTION = 300 /* enough for some to happen while the other thread holds the shim's lock */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t arrived;
static atomic_bool stop;
static action *chosen, *background;
static void (*in_place)(void);
static const char *place, *library;
static int result;

static void wait_for_mutex(void)
{
    sem_post(&arrived);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void act(void)
{
    result = chosen();
}

void in_constructor(void)
{
    in_place();
}

static int in_walk(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size, (void)context;
    in_place();
    return 1;
}

static void before_fork(void)
{
    if (in_place && strcmp(place, "fork") == 0)
        in_place();
}

static void in_child(void)
{
    alarm(20);
    if (in_place && strcmp(place, "child") == 0)
        in_place();
}

/* This runs before the constructors of preloads, so these handlers come before theirs in the child. */
static void register_handlers(void)
{
    pthread_atfork(before_fork, NULL, in_child);
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = register_handlers;

static void fork_once(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    if (waitpid(child, &status, 0) != child || status != 0)
        exit(3);
}

static void *enter_place(void *unused)
{
    if (strcmp(place, "walk") == 0)
        dl_iterate_phdr(in_walk, NULL);
    else if (strcmp(place, "constructor") == 0)
        dlopen(library, RTLD_NOW);
    else
        for (int forks = strcmp(place, "child") == 0 ? FORKS_WITH_CHILD_ACTION : 1; forks; forks--)
            fork_once();
    return unused;
}

static void *keep_acting(void *unused)
{
    while (!stop)
        background();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t other;
    if (argc != 5)
        return 2;
    place = argv[2];
    chosen = action_named(argv[3]);
    background = action_named(strcmp(place, "child") == 0 ? "unload_nothing" : "good_load");
    library = argv[4];
    sem_init(&arrived, 0, 0);
    alarm(30);
    if (strcmp(argv[1], "beside") == 0) {
        in_place = wait_for_mutex;
        pthread_mutex_lock(&mutex);
        pthread_create(&other, NULL, enter_place, NULL);
        sem_wait(&arrived);
        act();
        pthread_mutex_unlock(&mutex);
    } else {
        in_place = act;
        pthread_create(&other, NULL, keep_acting, NULL);
        enter_place(NULL);
        stop = true;
    }
    pthread_join(other, NULL);
    printf("returned %d\n", result);
    return 0;
}

/* Imitates a garbage collector that stops every thread with a signal, and scans each from its stack pointer. The
 * threads meanwhile do two actions in turn. A deadlock ends in SIGALRM.
 * usage: stop_the_world COLLECTIONS ACTION ACTION */
#include "actions.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

enum {
    THREADS = 4,
    STACK_DEPTH = 1 << 20,
};

static action *chosen[2];
static sem_t changed, resume;
static atomic_bool stop;
static _Thread_local uintptr_t stack_base;

static void suspend(int number)
{
    if (stack_base - (uintptr_t)&number > STACK_DEPTH)
        _exit(3);
    sem_post(&changed);
    sem_wait(&resume);
    sem_post(&changed);
}

static void *work(void *unused)
{
    stack_base = (uintptr_t)__builtin_frame_address(0);
    sem_post(&changed);
    for (int turn = 0; !stop; turn++)
        chosen[turn % 2]();
    return unused;
}

static void wait_for_all(void)
{
    for (int i = 0; i < THREADS; i++)
        sem_wait(&changed);
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    if (argc != 4)
        return 2;
    chosen[0] = action_named(argv[2]);
    chosen[1] = action_named(argv[3]);
    sem_init(&changed, 0, 0);
    sem_init(&resume, 0, 0);
    sigaction(SIGPWR, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_RESTART}, NULL);
    alarm(100);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    wait_for_all();
    for (long count = strtol(argv[1], NULL, 10); count; count--) {
        usleep(200);
        for (int i = 0; i < THREADS; i++)
            pthread_kill(threads[i], SIGPWR);
        wait_for_all();
        for (int i = 0; i < THREADS; i++)
            sem_post(&resume);
        wait_for_all();
    }
    stop = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

#include "runtime/lock.h"

#include <errno.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL struct {
    int depth, cancel_state, saved_errno;
} ownership;

static struct fork_reset *resets;

void shim_on_fork(struct fork_reset *reset)
{
    for (const struct fork_reset *known = resets; known; known = known->next)
        if (known == reset)
            return;
    reset->next = resets;
    resets = reset;
}

static void start_child(void)
{
    for (const struct fork_reset *known = resets; known; known = known->next)
        known->reset();
    shim_unlock();
}

static void guard_forks(void)
{
    pthread_atfork(shim_lock, shim_unlock, start_child);
}

void shim_lock(void)
{
    if (ownership.depth++)
        return;
    ownership.saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &ownership.cancel_state);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    pthread_mutex_lock(&mutex);
}

void shim_unlock(void)
{
    if (ownership.depth == 1) {
        pthread_mutex_unlock(&mutex);
        pthread_setcancelstate(ownership.cancel_state, NULL);
        errno = ownership.saved_errno;
    }
    ownership.depth--;
}

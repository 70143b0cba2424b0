#include "runtime/lock.h"

#include "base/util.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    SPINS = 2000 /* the lock is held for microseconds, so trying again usually avoids a system call */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t process; /* that the tables belong to; 0 until they are first used */
static void (*repair_tables)(bool torn);

static THREAD_LOCAL volatile bool held;
static THREAD_LOCAL int saved_errno;

/* The child's first contended lock calls this too, since the program's fork handlers may run before ours. */
static void repair_if_forked(void)
{
    pid_t known = process, actual = known ? getpid() : 0;
    if (actual == known || !atomic_compare_exchange_strong(&process, &known, actual))
        return;
    bool torn = pthread_mutex_trylock(&mutex) != 0;
    if (repair_tables)
        repair_tables(torn);
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void start_child(void)
{
    /* A child in a new pid namespace may have its parent's pid. */
    if (process)
        process = -1;
    repair_if_forked();
}

void shim_on_fork(void (*repair)(bool torn))
{
    repair_tables = repair;
    pthread_atfork(NULL, NULL, start_child);
}

static void wait_for_lock(void)
{
    for (int spins = 0; spins < SPINS; spins++)
        if (pthread_mutex_trylock(&mutex) == 0)
            return;
    repair_if_forked();
    pthread_mutex_lock(&mutex);
}

bool shim_lock(void)
{
    if (held)
        return false;
    if (!process)
        process = getpid();
    held = true;
    saved_errno = errno;
    if (pthread_mutex_trylock(&mutex) != 0)
        wait_for_lock();
    return true;
}

void shim_unlock(void)
{
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
    held = false;
}

bool shim_lock_is_held(void)
{
    return held;
}

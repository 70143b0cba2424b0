#include "runtime/lock.h"

#include "base/util.h"
#include "runtime/isolate.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    SPINS = 2000 /* the lock is held for microseconds, so trying again usually avoids a system call */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool used;
static void (*repair_tables)(bool torn);

static THREAD_LOCAL volatile bool wanted, held; /* `wanted` covers the wait too */
static THREAD_LOCAL int saved_errno;

/* Set while this thread is inside fork. */
static THREAD_LOCAL struct {
    bool active;
    pid_t parent; /* 0 if the lock had never been used, which saves a system call in most processes */
} forking;

static void begin_fork(void)
{
    forking.parent = used ? getpid() : 0;
    forking.active = true;
}

static void end_fork(void)
{
    forking.active = false;
}

static void repair_child(void)
{
    if (forking.active && used) {
        bool torn = pthread_mutex_trylock(&mutex) != 0;
        repair_tables(torn);
        mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    end_fork();
}

void shim_on_fork(void (*repair)(bool torn))
{
    repair_tables = repair;
    pthread_atfork(begin_fork, end_fork, repair_child);
}

static void wait_for_mutex(void *context)
{
    (void)context;
    pthread_mutex_lock(&mutex);
}

static void take_mutex(void)
{
    for (int spins = 0; spins < SPINS; spins++)
        if (pthread_mutex_trylock(&mutex) == 0)
            return;
    run_interruptibly(wait_for_mutex, NULL);
}

bool shim_lock(void)
{
    if (wanted)
        return false;
    /* The program's fork handlers may run in the child before ours, and call CUDA. */
    if (forking.active && forking.parent && forking.parent != getpid())
        repair_child();
    if (!used)
        used = true;
    wanted = true;
    saved_errno = errno;
    take_mutex();
    held = true;
    return true;
}

void shim_unlock(void)
{
    held = false;
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
    wanted = false;
}

bool shim_lock_is_held(void)
{
    return held;
}

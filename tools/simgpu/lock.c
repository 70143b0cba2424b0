/* The one lock, and fork.
 *
 * No fork handler waits for the lock, because the program's handlers may wait for a thread that needs it. So a child
 * can inherit a held lock and half-changed lists. The child drops all of them, and starts with no open device. */
#include "simgpu.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pid_t process;

/* True while this thread is inside fork. Other TLS models would call the loader. */
static __thread bool forking __attribute__((tls_model("initial-exec")));

void lock(void)
{
    reset_if_forked();
    pthread_mutex_lock(&mutex);
}

void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void reset_if_forked(void)
{
    if (!forking || getpid() == process)
        return;
    forking = false;
    process = getpid();
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    driver_version_reset();
    gpus_reset();
    files_reset();
    memory_reset();
    rm_reset();
    uvm_reset();
    channels_reset();
}

/* A child of vfork shares our memory but has descriptors of its own. Unlike a
 * child of fork it runs no fork handler, so `process` is still the parent's pid. */
bool in_vfork_child(void)
{
    return getpid() != process;
}

static void before_fork(void)
{
    reset_if_forked();
    forking = true;
}

static void after_fork_in_parent(void)
{
    forking = false;
}

static void after_fork_in_child(void)
{
    reset_if_forked();
    forking = false;
}

static void register_handlers(void)
{
    process = getpid();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* The handlers are registered at start-up, because a later pthread_atfork can wait for a fork in another thread. */
__attribute__((constructor)) void watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

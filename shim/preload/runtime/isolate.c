#include "runtime/isolate.h"

#include "base/util.h"
#include "loaded/peek.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    STACK_SIZE = 8 << 20, /* as a thread's usually is; only the pages that are used take memory */
    GUARD_SIZE = 64 << 10,
};

/* In switch_stack.S. */
void call_on_stack(void *context, void (*work)(void *context, void *previous_top), void *top);

struct isolated_call {
    void (*function)(void *context);
    void *context;
};

static THREAD_LOCAL struct {
    bool running;
    void *program_top;        /* of the free part of the thread's own stack; NULL while that stack is in use */
    const sigset_t *own_mask; /* NULL if signals could not be blocked */
} isolation;

/* One stack is kept, because a healthy program in eager mode has thousands of failures. */
static _Atomic(char *) spare;

static char *take_stack(void)
{
    char *stack = atomic_exchange(&spare, NULL);
    if (stack)
        return stack;
    stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    mprotect(stack, GUARD_SIZE, PROT_NONE);
    return stack;
}

static void return_stack(char *stack)
{
    char *other = atomic_exchange(&spare, stack);
    if (other)
        munmap(other, STACK_SIZE);
}

/* A handler must not run on our stack: a garbage collector's would take it for the thread's, and another might leave by
 * longjmp. The signals of faults stay unblocked, since blocking one kills the process when it is raised. */
static bool block_signals(sigset_t *before)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    return pthread_sigmask(SIG_BLOCK, &blocked, before) == 0;
}

static void start_work(void *context, void *previous_top)
{
    const struct isolated_call *call = context;
    isolation.program_top = previous_top;
    call->function(call->context);
    isolation.program_top = NULL;
}

static void run_on_own_stack(struct isolated_call call)
{
    char *stack = take_stack();
    if (!stack)
        return;
    if (peek_begin()) {
        call_on_stack(&call, start_work, stack + STACK_SIZE);
        peek_end();
    }
    return_stack(stack);
}

void run_isolated(void (*work)(void *context), void *context)
{
    if (isolation.running)
        return;
    __builtin_unwind_init(); /* saves the program's registers on its own stack, where a garbage collector looks */
    int saved_errno = errno, cancel_state;
    sigset_t mask;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    isolation.own_mask = block_signals(&mask) ? &mask : NULL;
    isolation.running = true;
    run_on_own_stack((struct isolated_call){work, context});
    isolation.running = false;
    if (isolation.own_mask)
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    isolation.own_mask = NULL;
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static void start_wait(void *context, void *previous_top)
{
    (void)previous_top;
    const struct isolated_call *call = context;
    sigset_t blocked;
    bool unblocked = isolation.own_mask && pthread_sigmask(SIG_SETMASK, isolation.own_mask, &blocked) == 0;
    call->function(call->context);
    if (unblocked)
        pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

void run_interruptibly(void (*wait)(void *context), void *context)
{
    void *top = isolation.program_top;
    if (!top) {
        wait(context);
        return;
    }
    isolation.program_top = NULL;
    call_on_stack(&(struct isolated_call){wait, context}, start_wait, top);
    isolation.program_top = top;
}

#include "kimgshim/common/demangle_timer.h"

#include "base/demangle.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum {
    MICROSECONDS_PER_NAME = 50000, /* of CPU time; a real name takes under 200 */
    MOST_TIMEOUTS = 20,            /* after these, every name stays mangled, so that thousands cost no more time */
};

static sigjmp_buf timed_out;
static volatile sig_atomic_t is_demangling;

static void on_timeout(int number)
{
    (void)number;
    if (is_demangling)
        siglongjmp(timed_out, 1);
}

/* The handler is installed at the first name, so that a program that `run` starts inherits an unchanged signal mask. */
static void install_handler(void)
{
    static bool installed;
    if (installed)
        return;
    installed = true;
    /* SA_NODEFER keeps the signal unblocked after the jump. */
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_timeout, .sa_flags = SA_NODEFER}, NULL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGVTALRM);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

static void set_timer(long microseconds)
{
    is_demangling = microseconds != 0;
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static bool run_with_timer(bool (*run)(void *context), void *context)
{
    static unsigned timeouts;
    if (timeouts == MOST_TIMEOUTS)
        return false;
    install_handler();
    if (sigsetjmp(timed_out, 0)) {
        is_demangling = false;
        timeouts++;
        return false;
    }
    set_timer(MICROSECONDS_PER_NAME);
    bool succeeded = run(context);
    set_timer(0);
    return succeeded;
}

void demangle_timer_enable(void)
{
    demangler_set_guard(run_with_timer);
}

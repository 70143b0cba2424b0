/* A preload under clock_id the shim's clock jumps by $CLOCK_JUMP seconds at each reading, so that no test has to wait.
 * With $END_IN_COMPILER, the process ends with status 7 when the PTX compiler first reads its own clock. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    static atomic_long ahead;
    const char *jump = getenv("CLOCK_JUMP");
    Dl_info caller;
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (jump && clock_id == CLOCK_MONOTONIC && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "libkimgshim"))
        tp->tv_sec += atomic_fetch_add(&ahead, strtol(jump, NULL, 10));
    return result;
}

clock_t clock(void)
{
    if (getenv("END_IN_COMPILER"))
        syscall(SYS_exit_group, 7);
    return 0;
}

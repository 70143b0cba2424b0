/* Starts CUDA, forbids some system calls with seccomp, does an action COUNT times, and prints the last result.
 * usage: sandbox ACTION COUNT [kill|refuse NUMBER...] */
#include "actions.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void forbid(unsigned number, unsigned response)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, response),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules}))
        exit(2);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    action *chosen = action_named(argv[1]);
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 4; i < argc; i++)
        forbid(strtoul(argv[i], NULL, 10),
               strcmp(argv[3], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM);
    /* This call marks the end of start-up in a trace. */
    syscall(SYS_getppid);
    int result = 0;
    for (long count = strtol(argv[2], NULL, 10); count; count--)
        result = chosen();
    printf("returned %d\n", result);
    _exit(0);
}

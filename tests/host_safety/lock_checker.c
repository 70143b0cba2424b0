/* Linked into a shim that is compiled so that every call out of it, through the GOT or a pointer, goes through one of
 * the thunks below. It aborts if the lock is held and the target is not a function that only uses memory. That covers
 * the loader, CUDA, I/O and the program's allocator without listing them. With BREAK_THE_RULE set, it has the shim make
 * one such call. */
#include "base/files.h"
#include "runtime/lock.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const char __ehdr_start[], __etext[];

static bool only_uses_memory(const void *target, long first_argument)
{
    const void *const allowed[] = {memcpy, memmove, memset, memcmp, strlen, strcmp, __errno_location};
    if (target == syscall)
        return first_argument == SYS_mmap || first_argument == SYS_munmap;
    for (size_t i = 0; i < sizeof allowed / sizeof *allowed; i++)
        if (target == allowed[i])
            return true;
    return (const char *)target >= __ehdr_start && (const char *)target < __etext;
}

__attribute__((used)) static void check_call(const void *target, long first_argument)
{
    Dl_info info;
    if (!shim_lock_is_held() || only_uses_memory(target, first_argument))
        return;
    fprintf(stderr, "called under the lock: %s\n", dladdr(target, &info) && info.dli_sname ? info.dli_sname : "?");
    raise(SIGABRT); /* the shim wraps abort */
}

/* Each thunk keeps the registers that may hold arguments. This file is compiled to use no others. */
__asm__(".irp target, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        ".text\n"
        ".globl __x86_indirect_thunk_\\target\n"
        ".hidden __x86_indirect_thunk_\\target\n"
        "__x86_indirect_thunk_\\target:\n"
        ".irp saved, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n push %\\saved\n .endr\n"
        "mov %\\target, %rax\n"
        "mov %rdi, %rsi\n"
        "mov %rax, %rdi\n"
        "call check_call\n"
        ".irp saved, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n pop %\\saved\n .endr\n"
        "jmp *%\\target\n"
        ".endr\n");

__attribute__((constructor)) static void break_the_rule(void)
{
    if (getenv("BREAK_THE_RULE") && shim_lock())
        path_exists("/");
}
